# What `cmake --install` and `cpack` deliver. Every path in it is relative, so a prefix can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/gangfit)

# Each component has a file of its own, so that a host needs only the dependencies of those it uses.
function(gangfit_install target component)
  if(NOT TARGET ${target})
    return()
  endif()
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${component})
  install(TARGETS ${target} EXPORT ${component} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${component} NAMESPACE gangfit:: DESTINATION ${config_dir}/${component})
endfunction()
gangfit_install(gangfit_core gangfit)
gangfit_install(gangfit_c c)
gangfit_install(gangfit_c_static c_static)
gangfit_install(gangfit_manifests manifests)
if(TARGET gangfit_cli)
  install(TARGETS gangfit_cli)
endif()

install(DIRECTORY include/gangfit TYPE INCLUDE PATTERN detail EXCLUDE)
install(FILES capi/gangfit.h TYPE INCLUDE)
install(FILES CHANGELOG.md LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
# The manual links to these by their paths in the source tree.
install(DIRECTORY examples TYPE DOC PATTERN cli EXCLUDE)
install(DIRECTORY include TYPE DOC PATTERN detail EXCLUDE)
install(FILES capi/gangfit.h DESTINATION ${CMAKE_INSTALL_DOCDIR}/capi)

write_basic_package_version_file(gangfitConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/gangfitConfig.cmake ${PROJECT_BINARY_DIR}/gangfitConfigVersion.cmake
        DESTINATION ${config_dir})

function(gangfit_install_pc name library requires)
  file(RELATIVE_PATH to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/gangfit.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
gangfit_install_pc(gangfit-cpp gangfit_core
                   "absl_statusor absl_flat_hash_map absl_int128 absl_strings absl_time")
if(GANGFIT_BUILD_SHARED)
  gangfit_install_pc(gangfit gangfit "")
endif()

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME gangfit-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
include(CPack)
