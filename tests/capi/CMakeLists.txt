add_executable(capi_calls_test calls_test.c fixture.c layout.c)
add_executable(capi_commit_test commit_test.c fixture.c)
add_executable(capi_moves_test moves_test.c fixture.c)
add_executable(capi_refusals_test refusals_test.c fixture.c)
add_executable(capi_manual_test manual_test.c fixture.c)
foreach(test capi_calls_test capi_commit_test capi_manual_test capi_moves_test capi_refusals_test)
  target_link_libraries(${test} PRIVATE gangfit::c)
  add_test(NAME ${test} COMMAND ${test})
endforeach()

foreach(language c cpp)
  add_test(NAME example_${language}
           COMMAND ${CMAKE_COMMAND} -DHOST=$<TARGET_FILE:gangfit_example_${language}>
                   -DEXPECTED=${CMAKE_CURRENT_SOURCE_DIR}/example_${language}.txt
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/run_example.cmake)
endforeach()
