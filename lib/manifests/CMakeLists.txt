find_package(PkgConfig REQUIRED)
pkg_check_modules(gangfit_yaml REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(gangfit_re2 REQUIRED IMPORTED_TARGET re2)

# A dump is nearly all Nodes and Pods. The readers of its few workloads are optimised less, and so compile in
# half the time. The code that plans on them is a unit apart, to spare the compiler's memory.
file(GLOB_RECURSE workload_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cc)
set(bulk_sources ${workload_sources})
set(bulk "^(text/|fields/|common/(object|owners|members)|standings|kubernetes/(built_in|nodes|pods)|input_|scenario_|unique_)")
list(FILTER bulk_sources INCLUDE REGEX ${bulk})
list(FILTER workload_sources EXCLUDE REGEX ${bulk})

add_library(gangfit_workloads OBJECT ${workload_sources})
set(planning_sources ${workload_sources})
list(FILTER planning_sources INCLUDE REGEX "^(moves|turns)/")
list(REMOVE_ITEM workload_sources ${planning_sources})
gangfit_unite(gangfit_workloads workloads ${workload_sources})
gangfit_unite(gangfit_workloads planning ${planning_sources})
target_compile_options(gangfit_workloads PRIVATE $<$<CONFIG:Release>:-Og>)
target_include_directories(gangfit_workloads PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(gangfit_workloads PRIVATE
  gangfit::gangfit gangfit_private_deps PkgConfig::gangfit_re2)

add_library(gangfit_manifests STATIC ${bulk_sources} $<TARGET_OBJECTS:gangfit_workloads>)
gangfit_unite(gangfit_manifests manifests ${bulk_sources})
add_library(gangfit::manifests ALIAS gangfit_manifests)
target_include_directories(gangfit_manifests PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(gangfit_manifests
  PUBLIC gangfit::gangfit
  PRIVATE absl::int128 absl::strings $<BUILD_INTERFACE:gangfit_fmt>
          PkgConfig::gangfit_yaml PkgConfig::gangfit_re2)
