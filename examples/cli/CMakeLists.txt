include(page/Embed.cmake)
gangfit_embed_page(${CMAKE_CURRENT_BINARY_DIR}/page_template.inc)

set(sources goal_flags.cc main.cc move_answer.cc outcome_trees.cc page.cc plan.cc
            pool_answers.cc report.cc)
add_executable(gangfit_cli ${sources})
gangfit_unite(gangfit_cli cli ${sources})
target_compile_options(gangfit_cli PRIVATE $<$<CONFIG:Release>:-Og>)  # the libraries do the work
set_target_properties(gangfit_cli PROPERTIES OUTPUT_NAME gangfit)
target_compile_definitions(gangfit_cli PRIVATE GANGFIT_VERSION="${PROJECT_VERSION}")
target_include_directories(gangfit_cli PRIVATE ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(gangfit_cli PRIVATE
  gangfit::manifests absl::strings absl::time fmt::fmt-header-only nlohmann_json::nlohmann_json)
