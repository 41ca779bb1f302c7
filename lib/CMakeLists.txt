# fmt's headers without FMT_HEADER_ONLY, which only core/format.cc defines.
add_library(gangfit_fmt INTERFACE)
target_include_directories(gangfit_fmt SYSTEM INTERFACE
  $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)

# What include/gangfit/detail/ needs and the public headers do not. Only Abseil has code to link.
set(private_abseil absl::flat_hash_map absl::inlined_vector absl::int128 absl::span absl::strings)
add_library(gangfit_private_deps INTERFACE)
target_link_libraries(gangfit_private_deps INTERFACE
  ${private_abseil} Eigen3::Eigen gangfit_fmt nlohmann_json::nlohmann_json)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     *.cc check/*.cc core/*.cc ledger/*.cc scenario/*.cc validate/*.cc wire/*.cc)
add_library(gangfit_core STATIC ${sources})

# The files that are compiled together are those of cgo's units, so that there is one list. Each unit
# pays for the shared headers again, so it is as large as a compiler can take in about 1 GiB.
file(GLOB units CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/capi/go/lib_*.cc)
foreach(unit ${units})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${unit})
  file(STRINGS ${unit} members REGEX "^#include .lib/")
  list(TRANSFORM members REPLACE "#include \"lib/(.*)\".*" "\\1")
  cmake_path(GET unit STEM name)
  gangfit_unite(gangfit_core ${name} ${members})
endforeach()
add_library(gangfit::gangfit ALIAS gangfit_core)
target_compile_features(gangfit_core PUBLIC cxx_std_20)
target_include_directories(gangfit_core
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(gangfit_core
  PUBLIC absl::status absl::statusor absl::time
  PRIVATE ${private_abseil} $<BUILD_INTERFACE:gangfit_private_deps>)
