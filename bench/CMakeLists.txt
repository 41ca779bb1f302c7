find_package(benchmark CONFIG REQUIRED)

add_executable(gangfit_bench placement.cc)
target_include_directories(gangfit_bench PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(gangfit_bench PRIVATE gangfit::gangfit benchmark::benchmark fmt::fmt-header-only)

# Checks that each benchmark runs and that its plans are optimal. It does not look at the times.
add_test(NAME bench_runs COMMAND gangfit_bench --benchmark_filter=/5120$ --benchmark_min_time=0.01)
