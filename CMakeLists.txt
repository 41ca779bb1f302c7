cmake_minimum_required(VERSION 3.21)
project(gangfit VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

option(GANGFIT_BUILD_MANIFESTS "Build the YAML and Kubernetes reader (needs libyaml)"
       ${PROJECT_IS_TOP_LEVEL})

# No versions are asked for: Abseil matches exact ones only, and Eigen 5 refuses a request for 3.4.
find_package(absl CONFIG REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

include(cmake/Unity.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Development.cmake)
endif()

add_subdirectory(lib)
add_subdirectory(capi)
if(GANGFIT_BUILD_MANIFESTS)
  add_subdirectory(lib/manifests)
endif()

if(PROJECT_IS_TOP_LEVEL)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(tests/capi)
  add_subdirectory(tests/simulation)
  add_subdirectory(examples/c)
  add_subdirectory(examples/cpp)
  add_subdirectory(bench)
  if(GANGFIT_BUILD_MANIFESTS)
    add_subdirectory(examples/cli)
    add_subdirectory(tests/formats)
  endif()
endif()
