find_package(Catch2 CONFIG REQUIRED)
find_package(Threads REQUIRED)

add_library(gangfit_test_main INTERFACE)
add_library(gangfit::test_main ALIAS gangfit_test_main)
target_include_directories(gangfit_test_main INTERFACE ${PROJECT_SOURCE_DIR})
if(Catch2_VERSION VERSION_GREATER_EQUAL 3)
  target_compile_definitions(gangfit_test_main INTERFACE GANGFIT_CATCH2_V3)
  target_link_libraries(gangfit_test_main INTERFACE Catch2::Catch2WithMain)
else()
  # Version 2 is one header. Its runner is slow to optimise and gains nothing from it.
  file(CONFIGURE OUTPUT catch_main.cc
       CONTENT "#define CATCH_CONFIG_MAIN\n#include <catch2/catch.hpp>\n")
  add_library(gangfit_catch_main STATIC ${CMAKE_CURRENT_BINARY_DIR}/catch_main.cc)
  target_compile_options(gangfit_catch_main PRIVATE -O0)
  target_link_libraries(gangfit_catch_main PUBLIC Catch2::Catch2)
  target_link_libraries(gangfit_test_main INTERFACE gangfit_catch_main)
endif()

# Through the public API only.
file(GLOB core_sources CONFIGURE_DEPENDS core/*.cc)
gangfit_add_test(core_test SOURCES ${core_sources} LIBRARIES gangfit::gangfit Threads::Threads)

# White-box tests of include/gangfit/detail/.
file(GLOB detail_sources CONFIGURE_DEPENDS detail/*.cc)
gangfit_add_test(detail_test
  SOURCES ${detail_sources}
  LIBRARIES gangfit::gangfit gangfit_private_deps)
