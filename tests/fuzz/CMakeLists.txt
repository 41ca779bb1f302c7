set(sources annotations.cc calls.cc files.cc)
add_library(gangfit_fuzz_targets OBJECT ${sources})
gangfit_unite(gangfit_fuzz_targets fuzz ${sources})
target_include_directories(gangfit_fuzz_targets PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_options(gangfit_fuzz_targets PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(gangfit_fuzz_targets PUBLIC gangfit::c_static gangfit::manifests)

# Every build compiles this, so that the linter sees it. It is faster uninstrumented.
add_library(gangfit_fuzz_entry OBJECT libfuzzer.cc)
target_include_directories(gangfit_fuzz_entry PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(gangfit_fuzz_entry PRIVATE gangfit::gangfit)

if(GANGFIT_SANITIZE MATCHES fuzzer)
  target_compile_options(gangfit_fuzz_entry PRIVATE -O2 -fno-sanitize=all)
  add_executable(gangfit_fuzz)
  target_link_libraries(gangfit_fuzz PRIVATE gangfit_fuzz_entry gangfit_fuzz_targets -fsanitize=fuzzer)
endif()

if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  add_executable(gangfit_replay_corpus replay.cc)
  target_link_libraries(gangfit_replay_corpus PRIVATE gangfit_fuzz_targets)
  target_link_options(gangfit_replay_corpus PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)
  set(failures 200)
  if(GANGFIT_SANITIZE)
    set(failures 6)
  elseif(CMAKE_BUILD_TYPE STREQUAL Release)
    set(failures 1000000) # every allocation
  endif()
  foreach(target annotations calls manifests scenarios)
    add_test(NAME corpus_${target} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
             COMMAND gangfit_replay_corpus ${target} ${failures})
  endforeach()
endif()
