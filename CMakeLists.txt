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

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Development.cmake)
endif()

macro(gangfit_add_folders)
  foreach(folder ${ARGN})
    if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
      add_subdirectory(${folder})
    endif()
  endforeach()
endmacro()

gangfit_add_folders(lib capi)
if(GANGFIT_BUILD_MANIFESTS)
  gangfit_add_folders(lib/manifests)
endif()

if(PROJECT_IS_TOP_LEVEL)
  enable_testing()
  gangfit_add_folders(tests tests/capi examples/c examples/cpp bench)
  if(GANGFIT_BUILD_MANIFESTS)
    gangfit_add_folders(examples/cli tests/formats)
  endif()
endif()
