find_package(PkgConfig REQUIRED)
pkg_check_modules(gangfit_yaml REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(gangfit_re2 REQUIRED IMPORTED_TARGET re2)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(gangfit_manifests STATIC ${sources})
gangfit_unite(gangfit_manifests manifests ${sources})
add_library(gangfit::manifests ALIAS gangfit_manifests)
target_include_directories(gangfit_manifests PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(gangfit_manifests
  PUBLIC gangfit::gangfit
  PRIVATE absl::int128 absl::strings $<BUILD_INTERFACE:gangfit_fmt>
          PkgConfig::gangfit_yaml PkgConfig::gangfit_re2)
