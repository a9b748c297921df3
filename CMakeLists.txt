cmake_minimum_required(VERSION 3.25)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "Flags of a release build")
project(portent VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "Predicts, explains and measures the cycles of machine code")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile several files as one, which is about twice as fast")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16 CACHE STRING "Files compiled together in a unity build")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

option(PORTENT_TESTS "Build the tests" OFF)
option(PORTENT_WERROR "Treat warnings as errors" OFF)
option(PORTENT_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(PORTENT_FUZZ "Build the libFuzzer targets (needs Clang)" OFF)

include(cmake/Flags.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)
include(cmake/Layers.cmake)

# One library a folder of src/. A layer may include the layers it USES, and whatever those use;
# scripts/check_layers.py reads these lines.
portent_layer(base LINKS fmt::fmt)
portent_layer(isa USES base)
portent_layer(backend USES isa LINKS portent_llvm)
portent_layer(input USES backend)
portent_layer(flow USES isa)
portent_layer(model USES backend LINKS portent_toml)
portent_layer(predict USES model)
portent_layer(advise USES predict flow)
portent_layer(analysis USES input advise LINKS Threads::Threads)
portent_layer(measure USES analysis LINKS portent_sandbox)
portent_layer(profile USES analysis)
portent_layer(compare USES analysis)
portent_layer(report USES measure profile compare LINKS nlohmann_json::nlohmann_json)

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.cc)
add_executable(portent ${cli_sources})
target_link_libraries(portent PRIVATE portent_report CLI11::CLI11)
target_compile_definitions(portent PRIVATE PORTENT_VERSION="${PROJECT_VERSION}")

portent_embed(portent_model model_files models/*.toml)
portent_embed(portent_report web_files web/*.html web/*.css web/*.js)

include(cmake/Install.cmake)

if(PORTENT_FUZZ)
  add_subdirectory(fuzz)
endif()

if(PORTENT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
