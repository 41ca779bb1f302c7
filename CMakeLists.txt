cmake_minimum_required(VERSION 3.21)
project(gangfit VERSION 1.1.0 LANGUAGES C CXX
        DESCRIPTION "Places a whole gang of pods on a cluster's topology")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# The archives may go into a shared library, ours or a host's, which should not export them.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

option(GANGFIT_BUILD_MANIFESTS "Build the YAML and Kubernetes reader (needs libyaml and RE2)"
       ${PROJECT_IS_TOP_LEVEL})
option(GANGFIT_BUILD_SHARED "Make gangfit::c a shared library (needs a shared or PIC Abseil)"
       ${PROJECT_IS_TOP_LEVEL})

# A host that builds these itself has the targets already.
# No versions are asked for: Abseil matches exact ones only, and Eigen 5 refuses a request for 3.4.
macro(gangfit_need package target)
  if(NOT TARGET ${target})
    find_package(${package} CONFIG REQUIRED)
  endif()
endmacro()
gangfit_need(absl absl::statusor)
gangfit_need(Eigen3 Eigen3::Eigen)
gangfit_need(fmt fmt::fmt-header-only)
gangfit_need(nlohmann_json nlohmann_json::nlohmann_json)

include(cmake/Unity.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Development.cmake)
endif()

add_subdirectory(lib)
add_subdirectory(capi)
if(GANGFIT_BUILD_MANIFESTS)
  add_subdirectory(lib/manifests)
endif()
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

if(GANGFIT_BUILD_MANIFESTS)
  add_subdirectory(examples/cli)
endif()
include(cmake/Install.cmake)

if(GANGFIT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(tests/capi)
  add_subdirectory(tests/simulation)
  add_subdirectory(examples/c)
  add_subdirectory(examples/cpp)
  add_subdirectory(bench)
  if(GANGFIT_BUILD_MANIFESTS)
    add_subdirectory(tests/compat)
    add_subdirectory(tests/formats)
    add_subdirectory(tests/fuzz)
  endif()
endif()
