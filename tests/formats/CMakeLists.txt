gangfit_add_test(formats_test
  SOURCES command_test.cc compat_test.cc device_annotations_test.cc dialects_test.cc dra_test.cc
          dump_test.cc
          gpu_parts_test.cc grove_fixture_test.cc grove_test.cc kueue_test.cc levels_test.cc
          limits_test.cc manifest_commands_test.cc manifests_test.cc manual_test.cc
          manifest_movers_test.cc manifest_moves_test.cc move_command_test.cc
          pod_flags_test.cc pod_groups_test.cc pod_rules_test.cc pools_command_test.cc
          quotas_test.cc results_test.cc scenario_test.cc summaries_test.cc verdicts_test.cc
          victims_test.cc workloads_test.cc
  LIBRARIES gangfit::manifests absl::strings fmt::fmt-header-only nlohmann_json::nlohmann_json)
add_dependencies(formats_test gangfit_cli)
target_compile_definitions(formats_test PRIVATE GANGFIT_COMMAND="$<TARGET_FILE:gangfit_cli>")
