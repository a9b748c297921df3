include(GNUInstallDirs)

install(TARGETS portent)
install(FILES packaging/portent_markers.h TYPE INCLUDE)
install(FILES README.md TYPE DOC OPTIONAL)
install(DIRECTORY docs TYPE DOC)

# The program writes these from its own flags, so they cannot fall behind.
set(generated ${PROJECT_BINARY_DIR}/generated)
set(drop_in_links iaca iaca2.2 iaca2.3 iaca3.0 osaca llvm-mca nanoBench.sh kernel-nanoBench.sh)
file(MAKE_DIRECTORY ${generated}/links)
add_custom_command(TARGET portent POST_BUILD
  COMMAND portent generate man -o ${generated}/portent.1
  COMMAND portent generate bash -o ${generated}/portent.bash
  BYPRODUCTS ${generated}/portent.1 ${generated}/portent.bash)
install(FILES ${generated}/portent.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${generated}/portent.bash RENAME portent
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

# Kept off the PATH, where they would hide the tools themselves.
set(links_folder ${CMAKE_INSTALL_LIBEXECDIR}/portent)
file(RELATIVE_PATH program_from_links /${links_folder} /${CMAKE_INSTALL_BINDIR}/portent)
foreach(link IN LISTS drop_in_links)
  file(CREATE_LINK ${program_from_links} ${generated}/links/${link} SYMBOLIC)
endforeach()
install(DIRECTORY ${generated}/links/ DESTINATION ${links_folder})

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The portent project")
set(CPACK_PACKAGE_DESCRIPTION
    "portent tells how many cycles a loop takes on an x86-64 or AArch64 core,\nwhy, and what would make it faster.")
set(CPACK_PACKAGE_FILE_NAME portent-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
