# Each folder has the programs and files of one release. tests/formats/compat_test.cc reads the files.
function(gangfit_add_program name source library)
  add_executable(${name} ${source})
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE ${library})
  add_test(NAME ${name} COMMAND ${name})
endfunction()

gangfit_add_program(compat_v1_c v1/host.c gangfit::c)
gangfit_add_program(compat_v1_cpp v1/host.cc gangfit::gangfit)
gangfit_add_program(compat_v1_reader v1/reader.cc gangfit::manifests)

gangfit_add_program(compat_v1_1_c v1_1/host.c gangfit::c)
gangfit_add_program(compat_v1_1_cpp v1_1/host.cc gangfit::gangfit)
gangfit_add_program(compat_v1_1_reader v1_1/reader.cc gangfit::manifests)
