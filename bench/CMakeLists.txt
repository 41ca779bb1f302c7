find_package(benchmark CONFIG REQUIRED)

add_executable(gangfit_bench moves.cc placement.cc untidy.cc)
target_include_directories(gangfit_bench PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(gangfit_bench PRIVATE gangfit::gangfit benchmark::benchmark fmt::fmt-header-only)

add_executable(gangfit_replay replay.cc)
target_include_directories(gangfit_replay PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(gangfit_replay PRIVATE gangfit::gangfit absl::strings fmt::fmt-header-only)

# A made-up trace of whole cards and halves, which any sound replay packs to the brim.
add_test(NAME replay_runs
  COMMAND gangfit_replay sharing --data ${CMAKE_CURRENT_SOURCE_DIR}/testdata --workload halves
          --seed 1 --out halves.csv --afresh)
set_tests_properties(replay_runs PROPERTIES PASS_REGULAR_EXPRESSION "100.00% of the GPUs.*afresh")

# Made-up jobs on a made-up tree. Each policy has fewer excess racks than the last, and holds
# take the longest wait from over 100 hours to under 10.
set(gangs gangfit_replay gangs --data ${CMAKE_CURRENT_SOURCE_DIR}/testdata --load 0.8 --seed 1)
add_test(NAME replay_gangs_runs COMMAND ${gangs} --json)
add_test(NAME replay_holds_runs COMMAND ${gangs} --passing)
add_test(NAME replay_moves_runs COMMAND ${gangs} --moves 0.02)
set_tests_properties(replay_gangs_runs PROPERTIES PASS_REGULAR_EXPRESSION "kueue.*Excess\": 0.6.*gangfit.*Excess\": 0.5.*-wait.*Excess\": 0.2")
set_tests_properties(replay_holds_runs PROPERTIES PASS_REGULAR_EXPRESSION " 1[0-9][0-9].. h\ngangfit-hold.* [0-9].. h\n$")
set_tests_properties(replay_moves_runs PROPERTIES PASS_REGULAR_EXPRESSION "gangfit +0.[56].*gangfit-move +0.[23].*hour, 0")

# Checks that each benchmark runs and that its plans are optimal. It does not look at the times.
add_test(NAME bench_runs COMMAND gangfit_bench "--benchmark_filter=/5120$|Round/1024$|/2048(/|$)" --benchmark_min_time=0.01)

if(GANGFIT_BUILD_MANIFESTS)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(libyaml REQUIRED IMPORTED_TARGET yaml-0.1)
  add_executable(gangfit_reading reading.cc)
  target_include_directories(gangfit_reading PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(gangfit_reading PRIVATE
    absl::strings fmt::fmt-header-only nlohmann_json::nlohmann_json PkgConfig::libyaml)
  add_test(NAME reading_runs COMMAND gangfit_reading $<TARGET_FILE:gangfit_cli> 16)
endif()
