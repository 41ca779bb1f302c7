add_executable(gangfit_example_cpp host.cc)
target_link_libraries(gangfit_example_cpp PRIVATE gangfit::gangfit)
