# Settings for working on gangfit itself. A project that embeds it keeps its own.

option(GANGFIT_BUILD_TESTS "Build the tests, examples and benchmarks" ON)
option(GANGFIT_WERROR "Treat compiler warnings as errors" OFF)
set(GANGFIT_SANITIZE "" CACHE STRING "Sanitizers to build with, as in -fsanitize=")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)  # for an Abseil outside the system's paths
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Designated initializers leave fields out on purpose.
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # Fires on moves of absl::InlinedVector, which copy its unused bytes. clang-tidy's analyzer looks
  # for the real cases.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-maybe-uninitialized>)
  if(CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    add_compile_options(-Wno-restrict)  # at -O3 it fires falsely on "a" + std::string(...)
  endif()
endif()
# -O3 takes half as long again to compile, for a few percent of speed.
add_compile_options($<$<CONFIG:Release>:-O2>)
if(GANGFIT_WERROR)
  add_compile_options(-Werror)
endif()

if(GANGFIT_SANITIZE)
  add_compile_options(-fsanitize=${GANGFIT_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_compile_definitions(GANGFIT_CHECKS GANGFIT_SANITIZED _GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${GANGFIT_SANITIZE})
endif()

# gangfit_add_test(<name> SOURCES <file>... [LIBRARIES <target>...])
# Builds a Catch2 binary and registers it with ctest. It runs in the source root.
function(gangfit_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  # The tests against brute force are a unit of their own, to spare the compiler's memory.
  foreach(source ${arg_SOURCES})
    if(source MATCHES "random_test")
      gangfit_unite(${name} ${name}_random ${source})
    else()
      gangfit_unite(${name} ${name} ${source})
    endif()
  endforeach()
  target_compile_options(${name} PRIVATE $<$<CONFIG:Release>:-O1>)  # more costs more than it saves
  target_link_libraries(${name} PRIVATE gangfit::test_main ${arg_LIBRARIES})
  if(GANGFIT_SANITIZE)
    set(filter "~[slow]")
  endif()
  add_test(NAME ${name} COMMAND ${name} ${filter} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()
