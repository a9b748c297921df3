add_compile_options(-Wall -Wextra -Wno-missing-field-initializers
                    -ffunction-sections -fdata-sections)
add_link_options(-Wl,--gc-sections)

if(PORTENT_WERROR)
  add_compile_options(-Werror)
endif()

# GCC 12 reports overlapping and overflowing copies inside std::string and std::vector that cannot
# happen (GCC bugs 105329 and 106199).
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict -Wno-stringop-overflow -Wno-stringop-overread)
endif()

# Clang reports a deprecated call inside libstdc++ 12's own std::stable_sort.
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  add_compile_options(-Wno-deprecated-declarations)
endif()

if(PORTENT_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

if(PORTENT_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
else()
  # LLVM's tables hold many pointers: relocating them, and binding libstdc++, would take longer
  # than analysing a loop.
  add_link_options(-no-pie -static-libstdc++ -static-libgcc)
endif()
