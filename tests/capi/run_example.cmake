# Runs the example host HOST and checks its exit status and all of its output.
set(expected [[
train-0 on n0: accepted
train-1 on n1: refused
train-0 on n2: accepted
train-1 on n3: accepted
reserved
]])
execute_process(COMMAND ${HOST} OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
if(NOT output STREQUAL expected)
  message(FATAL_ERROR "${HOST} printed\n${output}and not\n${expected}")
endif()
