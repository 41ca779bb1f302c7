add_executable(gangfit_example_c host.c)
target_link_libraries(gangfit_example_c PRIVATE gangfit::c)
