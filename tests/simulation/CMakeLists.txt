find_package(Threads REQUIRED)

add_executable(gangfit_simulation events.cc main.cc threads.cc)
gangfit_unite(gangfit_simulation simulation events.cc main.cc threads.cc)
target_include_directories(gangfit_simulation PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(gangfit_simulation PRIVATE gangfit::gangfit Threads::Threads)

add_test(NAME simulation_events COMMAND gangfit_simulation events 1 50000)
add_test(NAME simulation_faults COMMAND gangfit_simulation faults 1 500000)
add_test(NAME simulation_threads COMMAND gangfit_simulation threads 1 2000)
