# What include/gangfit/detail/ needs and the public headers do not. Only Abseil has code to link.
set(private_abseil absl::flat_hash_map absl::inlined_vector absl::int128 absl::span absl::strings)
add_library(gangfit_private_deps INTERFACE)
target_link_libraries(gangfit_private_deps INTERFACE
  ${private_abseil} Eigen3::Eigen fmt::fmt-header-only nlohmann_json::nlohmann_json)

file(GLOB state_sources CONFIGURE_DEPENDS *.cc devices/*.cc)
file(GLOB text_sources CONFIGURE_DEPENDS scenario/*.cc wire/*.cc)
add_library(gangfit_core STATIC ${state_sources} ${text_sources})
list(FILTER state_sources EXCLUDE REGEX "/session\\.cc$")  # the solver, as large as all the rest
gangfit_unite(gangfit_core state ${state_sources})
gangfit_unite(gangfit_core text ${text_sources})
add_library(gangfit::gangfit ALIAS gangfit_core)
target_compile_features(gangfit_core PUBLIC cxx_std_20)
target_include_directories(gangfit_core
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(gangfit_core
  PUBLIC absl::status absl::statusor absl::time
  PRIVATE ${private_abseil} $<BUILD_INTERFACE:gangfit_private_deps>)
