/* Malformed messages get an error that names the fault, and change nothing. */
#include "fixture.h"

static const gangfit_error* update(fixture* f) {
  return gangfit_cluster_update(f->cluster, &f->changes);
}

static void null_handles(fixture* f) {
  const gangfit_plan* plan = NULL;
  gangfit_session* session = f->session;
  const char* json = "stale";
  uint64_t checkpoint = 1;
  const gangfit_plan empty = {.size = sizeof empty};
  const gangfit_array no_names = {0};
  CHECK_REFUSED(gangfit_cluster_update(NULL, &f->changes), "cluster is null");
  CHECK_REFUSED(gangfit_cluster_reserve(NULL, &f->gang, &empty, strings, no_names, NULL, NULL),
                "cluster is");
  CHECK_REFUSED(gangfit_cluster_stats(NULL, &json), "cluster is null");
  CHECK_REFUSED(gangfit_cluster_open_session(NULL, &session), "cluster is null");
  CHECK_REFUSED(gangfit_session_place(NULL, &f->gang, NULL, &plan), "session is null");
  CHECK_REFUSED(gangfit_session_apply(NULL, &f->gang, &empty), "session is null");
  CHECK_REFUSED(gangfit_session_release(NULL, (gangfit_text){0}), "session is null");
  CHECK_REFUSED(gangfit_session_update(NULL, &f->changes), "session is null");
  CHECK_REFUSED(gangfit_session_checkpoint(NULL, &checkpoint), "session is null");
  CHECK_REFUSED(gangfit_session_rollback(NULL, 0), "session is null");
  CHECK_REFUSED(gangfit_session_check(NULL, &f->gang, &empty, NULL), "session is null");
  CHECK(session == NULL && json == NULL && checkpoint == 0);
  CHECK_REFUSED(gangfit_session_dump(NULL, &f->gang, NULL, &json), "session is null");
  const gangfit_inventory_update inventory = {.size = sizeof inventory};
  const char format[] = "{\"format\": \"gangfit/v1\"}";
  const gangfit_text setup = {format, sizeof format - 1};
  CHECK_REFUSED(gangfit_cluster_publish(NULL, &inventory), "cluster is null");
  CHECK_REFUSED(gangfit_cluster_advance(NULL, 1, GANGFIT_STEP_COMMIT, strings, no_names),
                "cluster is null");
  CHECK_REFUSED(gangfit_cluster_reconcile(NULL, (gangfit_text){"{}", 2}), "cluster is null");
  CHECK_REFUSED(gangfit_cluster_devices(NULL, &json), "cluster is null");
  CHECK_REFUSED(gangfit_session_explain(NULL, &f->gang, NULL, &json), "session is null");
  CHECK_REFUSED(gangfit_session_measure(NULL, &f->gang, NULL, &json), "session is null");
  CHECK_REFUSED(gangfit_session_run_round(NULL, setup, no_names, &json), "session is null");
  CHECK_REFUSED(gangfit_session_admit(NULL, setup, &f->gang, NULL, &json), "session is null");
  gangfit_cluster_free(NULL);
  gangfit_session_free(NULL);
  gangfit_cancel_set(NULL);
  gangfit_cancel_free(NULL);
  gangfit_json_free(NULL);
}

static void null_inputs_and_outputs(fixture* f) {
  CHECK_REFUSED(gangfit_cluster_new(NULL), "output pointer is null");
  CHECK_REFUSED(gangfit_session_place(f->session, &f->gang, NULL, NULL), "output pointer is null");
  CHECK_REFUSED(gangfit_cluster_update(f->cluster, NULL), "changes is null");
  CHECK_REFUSED(gangfit_session_apply(f->session, &f->gang, NULL), "plan is null");
  CHECK_REFUSED(gangfit_session_release(f->session, (gangfit_text){NULL, 1}), "gang is null");
  const char* json = NULL;
  CHECK_REFUSED(
      gangfit_parse_link_matrix((gangfit_text){NULL, 1}, strings, (gangfit_array){0}, &json),
      "matrix is null");
  f->changes.nodes.data = NULL;
  CHECK_REFUSED(update(f), "changes: nodes is null");
  f->gang.strings.data = NULL;
  CHECK_REFUSED(try_place(f), "gang: strings is null");
}

static void short_and_huge_sizes(fixture* f) {
  f->changes.nodes.stride = offsetof(gangfit_node, counters) - 1;
  CHECK_REFUSED(update(f), "changes: nodes[0]: 91 bytes are too few");
  f->changes.nodes.stride = SIZE_MAX / 2;
  CHECK_REFUSED(update(f), "limit");
  f->changes.nodes = (gangfit_array)GANGFIT_ARRAY(f->nodes, SIZE_MAX);
  CHECK_REFUSED(update(f), "limit");
  f->options.size = 0;
  CHECK_REFUSED(try_place(f), "options: 0 bytes are too few");
}

static void sums_and_products_that_overflow(fixture* f) {
  f->groups[0] = (gangfit_group){.name = add("g")};
  f->groups[1] = (gangfit_group){.name = add("g"), .replicas = INT64_MAX, .pods = INT64_MAX};
  f->gang.groups.count = 2;
  CHECK_REFUSED(try_place(f), "limit");
  f->gpus.value = INT64_MIN;
  CHECK_REFUSED(update(f), "negative");
}

static void too_many_nodes_are_refused_unread(fixture* f) {
  f->changes.nodes.count = 1000001;
  CHECK_REFUSED(update(f), "past the limit of 1000000");
}

static void fields_from_a_newer_header_must_be_zero(fixture* f) {
  struct {
    gangfit_node known;
    uint32_t appended;
  } nodes[2] = {{f->nodes[0], 0}, {f->nodes[1], 1}};
  nodes[0].known.name = add("n5");
  nodes[1].known.name = add("n6");
  f->changes.nodes = (gangfit_array)GANGFIT_ARRAY(nodes, 2);
  CHECK_REFUSED(update(f), "nodes[1]: byte");
  CHECK(stats_contain(f, "\"nodes\":5"));
  nodes[1].appended = 0;
  CHECK_OK(update(f));
  CHECK(stats_contain(f, "\"nodes\":7"));

  struct {
    gangfit_changes known;
    uint64_t appended;
  } changes = {f->changes, 0};
  changes.known.size = sizeof changes;
  CHECK_OK(gangfit_cluster_update(f->cluster, &changes.known));
  changes.appended = UINT64_C(1) << 63U;
  CHECK_REFUSED(gangfit_cluster_update(f->cluster, &changes.known), "does not know");
}

static void strings_and_ranges_out_of_bounds(fixture* f) {
  f->nodes[4].name = (gangfit_string){(uint32_t)strings.size - 1, 2};
  CHECK_REFUSED(update(f), "nodes[4]: string [4095, 4097) is outside");
  f->nodes[3].name = (gangfit_string){UINT32_MAX, 2};
  CHECK_REFUSED(update(f), "nodes[3]: string");
  f->nodes[2].labels = (gangfit_range){2, 1};
  CHECK_REFUSED(update(f), "nodes[2]: range [2, 3) is outside the 2 labels");
  f->nodes[1].taints = (gangfit_range){1, UINT32_MAX};
  CHECK_REFUSED(update(f), "nodes[1]: range");
  f->options.hints.count = 1;
  CHECK_REFUSED(try_place(f), "options: range");
}

static void text_must_be_utf8(fixture* f) {
  const char* const good[] = {"\x7F",         "\xC2\x80",         "\xE0\xA0\x80",    "\xED\x9F\xBF",
                              "\xEE\x80\x80", "\xF0\x90\x80\x80", "\xF4\x8F\xBF\xBF"};
  const char* const bad[] = {"\x80",         "\xC1\xBF",         "\xC2",
                             "\xC2\x41",     "\xE0\x9F\xBF",     "\xED\xA0\x80",
                             "\xED\xBF\xBF", "\xF0\x8F\xBF\xBF", "\xF4\x90\x80\x80",
                             "\xE2\x82",     "\xF5\x80\x80\x80"};
  for (size_t i = 0; i < sizeof good / sizeof *good; ++i) {
    f->labels[0].value = add(good[i]);
    CHECK_OK(update(f));
  }
  for (size_t i = 0; i < sizeof bad / sizeof *bad; ++i) {
    f->labels[0].value = add(bad[i]);
    add("\x80"); /* would complete a cut-off character, were it read */
    CHECK_REFUSED(update(f), "is not UTF-8");
  }
  for (size_t size = 1; size <= 17; ++size) {
    for (size_t at = 0; at < size; ++at) {
      char name[] = "abcdefghijklmnopq";
      name[at] = '\xFF';
      CHECK_REFUSED(gangfit_session_release(f->session, (gangfit_text){name, size}), "not UTF-8");
    }
  }
}

static void unknown_flags_and_constants(fixture* f) {
  const gangfit_pod pod = {.name = add("web"), .node = add("n0"), .state = 3};
  f->changes.pods = (gangfit_array)GANGFIT_ARRAY(&pod, 1);
  CHECK_REFUSED(update(f), "pods[0]: unknown state 3");
  f->nodes[0].flags = 3;
  CHECK_REFUSED(update(f), "nodes[0]: unknown flags 0x2");

  gangfit_plan plan = {.size = sizeof plan, .verdict = 9};
  CHECK_REFUSED(gangfit_session_apply(f->session, &f->gang, &plan), "plan: unknown verdict 9");
  plan.flags = 64;
  CHECK_REFUSED(gangfit_session_apply(f->session, &f->gang, &plan), "plan: unknown flags");

  f->groups[0].flags = 8;
  CHECK_REFUSED(try_place(f), "groups[0]: unknown flags");
  f->gang.flags = 64;
  CHECK_REFUSED(try_place(f), "gang: unknown flags");
  const gangfit_node_mask mask = {.flags = 2};
  f->options.masks = (gangfit_array)GANGFIT_ARRAY(&mask, 1);
  CHECK_REFUSED(try_place(f), "masks[0]: unknown flags");
  f->options.flags = 64;
  CHECK_REFUSED(try_place(f), "options: unknown flags");
}

static void malformed_devices(fixture* f) {
  gangfit_device device = {.id = add("g0"), .resource = add("gpu"), .fabrics = {0, 1}};
  f->nodes[1].devices.count = 1;
  CHECK_REFUSED(update(f), "nodes[1]: range [0, 1) is outside the 0 devices");
  f->changes.devices = (gangfit_array)GANGFIT_ARRAY(&device, 1);
  CHECK_REFUSED(update(f), "nodes[1]: devices[0]: range [0, 1) is outside the 0 fabrics");
  device.flags = 4;
  CHECK_REFUSED(update(f), "devices[0]: unknown flags 0x4");
  f->nodes[0].links.count = 1;
  CHECK_REFUSED(update(f), "nodes[0]: range [0, 1) is outside the 0 links");

  const gangfit_placed_pod pod = {.devices = {0, 1}};
  const gangfit_plan plan = {.size = sizeof plan, .pods = GANGFIT_ARRAY(&pod, 1)};
  CHECK_REFUSED(gangfit_session_apply(f->session, &f->gang, &plan), "outside the 0 device_uses");

  f->groups[0].fabric = 3;
  CHECK_REFUSED(try_place(f), "groups[0]: unknown fabric 3");
  f->groups[0].device_domain = 4;
  CHECK_REFUSED(try_place(f), "groups[0]: unknown device_domain 4");
}

static void nothing_is_dropped_in_silence(fixture* f) {
  f->nodes[0].labels = (gangfit_range){0, 2};
  CHECK_REFUSED(update(f), "nodes[0]: labels[1]: \"rack\" is repeated");
  f->changes.topologies_json = add("{\"format\": \"gangfit/v1\", \"nodes\": [{\"name\": \"n\"}]}");
  CHECK_REFUSED(update(f), "the keys here are format, topologies");
  f->changes.topologies_json = add("{\"format\": \"gangfit/v1\", \"topology\": []}");
  CHECK_REFUSED(update(f), "topologies_json: ");

  f->groups[0].spread_pods.max = 2;
  CHECK_REFUSED(try_place(f), "level");
  f->groups[0].min_pods = 1;
  CHECK_REFUSED(try_place(f), "min_pods is 1 without its flag");
  const gangfit_node_mask mask = {.allow = {0, 1}};
  f->options.masks = (gangfit_array)GANGFIT_ARRAY(&mask, 1);
  CHECK_REFUSED(try_place(f), "allow is set without its flag");
}

static void groups_must_form_a_shallow_tree(fixture* f) {
  f->gang.groups.count = 0;
  CHECK_REFUSED(try_place(f), "groups is empty");
  f->groups[1].parent = 1;
  f->gang.groups.count = 2;
  CHECK_REFUSED(try_place(f), "groups[1]: parent 1 is not an earlier group");

  f->groups[0] = (gangfit_group){.name = add("g")};
  for (uint32_t i = 1; i < 17; ++i) {
    f->groups[i] = (gangfit_group){.name = add("g"), .parent = i - 1, .pods = i == 15 ? 1 : 0};
  }
  f->gang.groups.count = 16;
  CHECK_OK(try_place(f));
  f->gang.groups.count = 17;
  CHECK_REFUSED(try_place(f), "groups[16]: past the limit");
}

int main(void) {
  run(null_handles);
  run(null_inputs_and_outputs);
  run(short_and_huge_sizes);
  run(sums_and_products_that_overflow);
  run(too_many_nodes_are_refused_unread);
  run(fields_from_a_newer_header_must_be_zero);
  run(strings_and_ranges_out_of_bounds);
  run(text_must_be_utf8);
  run(unknown_flags_and_constants);
  run(malformed_devices);
  run(nothing_is_dropped_in_silence);
  run(groups_must_form_a_shallow_tree);
  return 0;
}
