add_library(gangfit_c STATIC shim/convert.cc shim/entry_points.cc)
add_library(gangfit::c ALIAS gangfit_c)
target_include_directories(gangfit_c PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(gangfit_c PRIVATE gangfit::gangfit absl::strings fmt::fmt-header-only)
