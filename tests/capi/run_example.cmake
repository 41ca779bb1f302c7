# Runs the example host HOST and checks its exit status and all of its output, against the file EXPECTED.
file(READ ${EXPECTED} expected)
execute_process(COMMAND ${HOST} OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
if(NOT output STREQUAL expected)
  message(FATAL_ERROR "${HOST} printed\n${output}and not\n${expected}")
endif()
