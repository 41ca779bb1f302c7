# find_package(gangfit COMPONENTS ...) defines gangfit::<component> for each of:
#   gangfit    the C++ API; the default. Needs Abseil.
#   c          the C ABI, shared; the default where C++ is not enabled. Needs nothing.
#   c_static   the C ABI, static. Needs Abseil, and C++ enabled.
#   manifests  the YAML and Kubernetes reader. Needs Abseil, libyaml, RE2 and pkg-config.
include(CMakeFindDependencyMacro)

set(_gangfit_components ${gangfit_FIND_COMPONENTS})
if(NOT _gangfit_components AND CMAKE_CXX_COMPILER_LOADED)
  set(_gangfit_components gangfit)
elseif(NOT _gangfit_components)
  set(_gangfit_components c)
endif()

# All but `c` build on the C++ API.
if(NOT _gangfit_components STREQUAL "c")
  if(NOT TARGET absl::statusor)
    find_dependency(absl CONFIG)
  endif()
  list(PREPEND _gangfit_components gangfit)
endif()

if("manifests" IN_LIST _gangfit_components)
  find_dependency(PkgConfig)
  pkg_check_modules(gangfit_yaml QUIET IMPORTED_TARGET yaml-0.1)
  pkg_check_modules(gangfit_re2 QUIET IMPORTED_TARGET re2)
  if(NOT gangfit_yaml_FOUND OR NOT gangfit_re2_FOUND)
    list(REMOVE_ITEM _gangfit_components manifests)
  endif()
endif()

foreach(_gangfit_component IN LISTS _gangfit_components ITEMS c)
  include(${CMAKE_CURRENT_LIST_DIR}/${_gangfit_component}/${_gangfit_component}.cmake
          OPTIONAL RESULT_VARIABLE gangfit_${_gangfit_component}_FOUND)
endforeach()

foreach(_gangfit_component IN LISTS gangfit_FIND_COMPONENTS)
  if(gangfit_FIND_REQUIRED_${_gangfit_component} AND NOT gangfit_${_gangfit_component}_FOUND)
    set(gangfit_FOUND FALSE)
    set(gangfit_NOT_FOUND_MESSAGE
        "The component ${_gangfit_component}, or a library that it needs, is not installed.")
  endif()
endforeach()
