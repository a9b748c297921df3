find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# PATHS come last, so an active conda environment uses its own LLVM.
find_package(LLVM 22.1 REQUIRED CONFIG PATHS /usr/lib/llvm-22)
llvm_map_components_to_libnames(llvm_libraries
  X86Desc X86Info X86AsmParser X86Disassembler
  AArch64Desc AArch64Info AArch64AsmParser AArch64Disassembler
  MC MCParser Object DebugInfoDWARF Symbolize Demangle TargetParser)
add_library(portent_llvm INTERFACE)
target_include_directories(portent_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(portent_llvm INTERFACE ${llvm_libraries})

# Used header-only, so that the program does not need toml++ where it is installed.
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)
add_library(portent_toml INTERFACE)
target_include_directories(portent_toml SYSTEM INTERFACE ${TOML_INCLUDE_DIR})

find_path(SECCOMP_INCLUDE_DIR seccomp.h REQUIRED)
# Archives where there are any: binding these libraries would slow every start.
find_library(SECCOMP_LIBRARY NAMES libseccomp.a seccomp REQUIRED)

add_library(portent_sandbox INTERFACE)
target_include_directories(portent_sandbox SYSTEM INTERFACE ${SECCOMP_INCLUDE_DIR})
target_link_libraries(portent_sandbox INTERFACE ${SECCOMP_LIBRARY})

# Without libpfm4, which conda-forge lacks, hardware events are named by their raw codes.
find_library(PFM_LIBRARY NAMES libpfm.a pfm)
if(PFM_LIBRARY)
  target_link_libraries(portent_sandbox INTERFACE ${PFM_LIBRARY})
else()
  target_compile_definitions(portent_sandbox INTERFACE PORTENT_NO_LIBPFM)
endif()
