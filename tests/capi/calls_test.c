/* Every call of the C ABI, used as intended. The Go tests follow each field across it. */
#include <string.h>

#include "fixture.h"

static const gangfit_plan* place(fixture* f) {
  const gangfit_plan* plan = NULL;
  CHECK_OK(gangfit_session_place(f->session, &f->gang, NULL, &plan));
  return plan;
}

static void a_plan_outlives_its_session_and_a_session_its_cluster(fixture* f) {
  gangfit_cluster_free(f->cluster);
  f->cluster = NULL;
  f->groups[0].preferred = add("rack");
  const gangfit_plan* plan = place(f);
  gangfit_session_free(f->session);
  f->session = NULL;

  CHECK(plan->size == sizeof *plan && plan_equals(plan, plan->gang, "train"));
  CHECK(plan->verdict == GANGFIT_PLACED && plan->flags == GANGFIT_PLAN_OPTIMAL);
  CHECK(plan->lacking == 2 && plan->work > 0 && plan->score == 1);
  CHECK(plan->cost.count > 0 && *(const int64_t*)gangfit_at(plan->cost, 0) == 0);
  CHECK(plan->reason.size == 0 && plan->message.size == 0 && plan->explanation_json.size == 0);
  CHECK(plan->pods.count == 2);
  const gangfit_placed_pod* pod = gangfit_at(plan->pods, 1);
  CHECK(pod->index == 1 && pod->group.size == 0 && plan_equals(plan, pod->node, "n1"));
  gangfit_plan_free(plan);
}

static void no_fit_is_a_verdict_with_an_explanation(fixture* f) {
  f->groups[0].pods = 4;
  const gangfit_plan* plan = place(f);
  CHECK(plan->verdict == GANGFIT_INFEASIBLE && plan->pods.count == 0);
  CHECK(plan_equals(plan, plan->reason, "NoDomainFits"));
  CHECK(plan_contains(plan, plan->message, "r1"));
  CHECK(plan_contains(plan, plan->explanation_json, "\"fitting\":3"));
  CHECK_FAILS(gangfit_session_apply(f->session, &f->gang, plan), GANGFIT_FAILED_PRECONDITION, "");
  gangfit_plan_free(plan);
}

static void advice_comes_as_json(fixture* f) {
  f->groups[0].pods = 4;
  const char* json = NULL;
  CHECK_OK(gangfit_session_explain(f->session, &f->gang, NULL, &json));
  CHECK(strstr(json, "\"nearMisses\"") != NULL && strstr(json, "\"fewerPods\"") != NULL);
  gangfit_json_free(json);
  CHECK_OK(gangfit_session_measure(f->session, &f->gang, NULL, &json));
  CHECK(strstr(json, "\"copies\":0") != NULL && strstr(json, "\"largest\":3") != NULL);
  gangfit_json_free(json);
  CHECK_REFUSED(gangfit_session_explain(f->session, NULL, NULL, &json), "gang is null");
}

static void children_need_not_follow_their_parent_directly(fixture* f) {
  const gangfit_group leaf = {.pods = 1, .requests = {0, 1}};
  f->groups[0] = (gangfit_group){.name = add("train")};
  f->groups[1] = (gangfit_group){.name = add("a")};
  f->groups[2] = f->groups[3] = leaf;
  f->groups[2].name = add("b");
  f->groups[3].name = add("c");
  f->groups[3].parent = 1;
  f->gang.groups.count = 4;
  const gangfit_plan* plan = place(f);
  CHECK(plan->pods.count == 2);
  const gangfit_placed_pod* first = gangfit_at(plan->pods, 0);
  const gangfit_placed_pod* second = gangfit_at(plan->pods, 1);
  CHECK(plan_equals(plan, first->group, "a/c") && plan_equals(plan, second->group, "b"));
  gangfit_plan_free(plan);
}

static void masks_bind_place_and_check(fixture* f) {
  const gangfit_plan* plan = place(f);
  gangfit_node_mask mask = {.deny = {0, 1}};
  f->options.masks = (gangfit_array)GANGFIT_ARRAY(&mask, 1);
  f->options.nodes = (gangfit_array)GANGFIT_ARRAY(&f->nodes[1].name, 1);
  CHECK(first_pod_goes_to(f, "n2"));
  CHECK_OK(gangfit_session_check(f->session, &f->gang, plan, NULL));
  CHECK_FAILS(gangfit_session_check(f->session, &f->gang, plan, &f->options),
              GANGFIT_FAILED_PRECONDITION, "n1");
  mask = (gangfit_node_mask){.flags = GANGFIT_MASK_HAS_ALLOW};
  CHECK(first_pod_goes_to(f, ""));
  gangfit_plan_free(plan);
}

static void apply_release_and_update_roll_back(fixture* f) {
  const gangfit_plan* plan = place(f);
  uint64_t empty = 0;
  CHECK_OK(gangfit_session_checkpoint(f->session, &empty));
  CHECK_OK(gangfit_session_apply(f->session, &f->gang, plan));
  gangfit_plan_free(plan);
  f->groups[0].name = add("other");
  CHECK(first_pod_goes_to(f, "n2"));
  CHECK_OK(gangfit_session_release(f->session, (gangfit_text){"train", 5}));
  CHECK(first_pod_goes_to(f, "n0"));

  const gangfit_pod pod = {.name = add("web"), .node = add("n0"), .requests = {0, 1}};
  const gangfit_changes changes = {.size = sizeof changes,
                                   .strings = strings,
                                   .pods = GANGFIT_ARRAY(&pod, 1),
                                   .amounts = GANGFIT_ARRAY(&f->gpus, 1)};
  CHECK_OK(gangfit_session_update(f->session, &changes));
  CHECK(first_pod_goes_to(f, "n2"));
  CHECK_OK(gangfit_session_rollback(f->session, empty));
  CHECK(first_pod_goes_to(f, "n0"));
}

static void a_plan_built_by_the_host_is_reserved_once(fixture* f) {
  const gangfit_placed_pod pods[] = {{.node = add("n3")}, {.node = add("n4"), .index = 1}};
  const gangfit_plan plan = {.size = sizeof plan,
                             .strings = strings,
                             .pods = GANGFIT_ARRAY(pods, 2),
                             .gang = add("train"),
                             .verdict = GANGFIT_PLACED};
  const gangfit_string names[] = {add("train-0"), add("train-1")};
  const gangfit_array pod_names = GANGFIT_ARRAY(names, 2);
  CHECK_OK(gangfit_cluster_reserve(f->cluster, &f->gang, &plan, strings, pod_names, NULL, NULL));
  CHECK_FAILS(gangfit_cluster_reserve(f->cluster, &f->gang, &plan, strings, pod_names, NULL, NULL),
              GANGFIT_ABORTED, "");
  CHECK(stats_contain(f, "\"reserved\":2"));
}

static void a_plan_names_devices_and_is_checked_by_them(fixture* f) {
  const gangfit_string fabric = add("east");
  const gangfit_device sound = {.resource = add("gpu"), .domain = add("d"), .fabrics = {0, 1}};
  gangfit_device devices[] = {sound, sound, sound};
  devices[0].id = add("g0");
  devices[1].id = add("g1");
  devices[2].id = add("g2");
  devices[0].flags = GANGFIT_DEVICE_UNHEALTHY;
  f->nodes[4].devices.count = 3;
  f->changes.devices = (gangfit_array)GANGFIT_ARRAY(devices, 3);
  f->changes.fabrics = (gangfit_array)GANGFIT_ARRAY(&fabric, 1);
  CHECK_OK(gangfit_cluster_update(f->cluster, &f->changes));
  gangfit_session_free(f->session);
  CHECK_OK(gangfit_cluster_open_session(f->cluster, &f->session));

  f->gpus.value = 1;
  f->groups[0].device_domain = f->groups[0].fabric = GANGFIT_RULE_REQUIRED;
  const gangfit_plan* plan = place(f);
  CHECK(plan->pods.count == 2 && plan->device_uses.count == 2);
  const gangfit_placed_pod* pod = gangfit_at(plan->pods, 1);
  CHECK(plan_equals(plan, pod->node, "n4") && pod->devices.count == 1);
  const gangfit_device_use* use = gangfit_at(plan->device_uses, pod->devices.first);
  CHECK(plan_equals(plan, use->id, "g2"));
  CHECK_OK(gangfit_session_check(f->session, &f->gang, plan, NULL));

  const gangfit_device_use twice[] = {*use, *use};
  gangfit_plan edited = *plan;
  edited.device_uses = (gangfit_array)GANGFIT_ARRAY(twice, 2);
  CHECK_FAILS(gangfit_session_check(f->session, &f->gang, &edited, NULL),
              GANGFIT_FAILED_PRECONDITION, "g2");
  gangfit_plan_free(plan);
}

static gangfit_text text_of(const char* text) { return (gangfit_text){text, strlen(text)}; }

static bool devices_contain(const gangfit_cluster* cluster, const char* text) {
  const char* json = NULL;
  CHECK_OK(gangfit_cluster_devices(cluster, &json));
  const bool found = strstr(json, text) != NULL;
  gangfit_json_free(json);
  return found;
}

static void a_published_device_goes_through_the_ledger(fixture* f) {
  gangfit_cluster_free(f->cluster);
  gangfit_session_free(f->session);
  CHECK_OK(gangfit_cluster_new(&f->cluster));
  f->changes.device_settings_json =
      add("{\"providers\": [{\"name\": \"p\", \"resources\": [\"gpu\"]}]}");
  f->changes.now_ns = 1;
  f->nodes[0].uid = add("u0");
  CHECK_OK(gangfit_cluster_update(f->cluster, &f->changes));
  gangfit_inventory_update inventory = {
      .size = sizeof inventory,
      .strings = strings,
      .provider = add("p"),
      .node = add("n0"),
      .document = add("{\"apiVersion\": \"topology.volcano.sh/v1alpha1\", \"generation\": 1,"
                      "\"observedAt\": \"1970-01-01T00:00:00Z\", \"devices\": "
                      "[{\"id\": \"g0\", \"resourceName\": \"gpu\", \"health\": \"Healthy\"}]}")};
  CHECK_FAILS(gangfit_cluster_publish(f->cluster, &inventory), GANGFIT_ABORTED, "UID");
  inventory.uid = f->nodes[0].uid;
  CHECK_OK(gangfit_cluster_publish(f->cluster, &inventory));
  CHECK_OK(gangfit_cluster_reconcile(f->cluster, text_of("{\"provider\": \"p\"}")));
  CHECK_OK(gangfit_cluster_open_session(f->cluster, &f->session));

  f->gpus.value = f->groups[0].pods = 1;
  const gangfit_plan* plan = place(f);
  const gangfit_string name = add("train-0");
  const gangfit_array names = GANGFIT_ARRAY(&name, 1);
  uint64_t id = 0;
  CHECK_OK(gangfit_cluster_reserve(f->cluster, &f->gang, plan, strings, names, NULL, &id));
  gangfit_plan_free(plan);
  CHECK_OK(gangfit_cluster_advance(f->cluster, id, GANGFIT_STEP_COMMIT, strings, names));
  CHECK(devices_contain(f->cluster, "[{\"id\":\"g0\"}],\"state\":\"Binding\""));
  CHECK_FAILS(gangfit_cluster_advance(f->cluster, id, GANGFIT_STEP_FREED, strings, names),
              GANGFIT_FAILED_PRECONDITION, "Binding");
  CHECK_REFUSED(gangfit_cluster_advance(f->cluster, id, 7, strings, names), "step");
  CHECK_REFUSED(
      gangfit_cluster_reconcile(
          f->cluster,
          text_of("{\"provider\": \"p\", \"observed\": [{\"pod\": \"a\", \"state\": \"Held\"}]}")),
      "state");
}

static void a_policy_becomes_json(fixture* f) {
  (void)f;
  const gangfit_text policy =
      text_of("{\"requirements\": [{\"resource\": {\"extendedResourceName\": \"gpu\"}}]}");
  const char* json = NULL;
  CHECK_OK(gangfit_parse(GANGFIT_TEXT_DEVICE_POLICY, policy, &json));
  CHECK(strcmp(json, "{\"requirements\":[{\"resource\":\"gpu\",\"rule\":\"required\"}]}") == 0);
  gangfit_json_free(json);
  CHECK_REFUSED(gangfit_parse(0, policy, &json), "format");
}

static void the_search_stops_when_told(fixture* f) {
  f->options.timeout_ns = INT64_MAX;
  CHECK(first_pod_goes_to(f, "n0"));
  f->options.timeout_ns = INT64_MIN;
  CHECK(first_pod_goes_to(f, ""));

  gangfit_cancel* cancel = NULL;
  CHECK_OK(gangfit_cancel_new(&cancel));
  f->options.timeout_ns = 0;
  f->options.cancel = cancel;
  CHECK(first_pod_goes_to(f, "n0"));
  gangfit_cancel_set(cancel);
  const gangfit_plan* plan = NULL;
  CHECK_OK(gangfit_session_place(f->session, &f->gang, &f->options, &plan));
  CHECK(plan->verdict == GANGFIT_UNDECIDED);
  CHECK(plan_equals(plan, plan->reason, "PlanningBudgetExceeded"));
  gangfit_plan_free(plan);
  gangfit_cancel_free(cancel);
}

static void a_dump_has_the_cluster_and_the_gang(fixture* f) {
  const char* json = NULL;
  CHECK_OK(gangfit_session_dump(f->session, &f->gang, NULL, &json));
  CHECK(strstr(json, "\"n4\"") != NULL && strstr(json, "\"train\"") != NULL);
  gangfit_json_free(json);
}

static void a_link_matrix_becomes_json(fixture* f) {
  (void)f;
  const char text[] = "\tGPU0\tGPU1\nGPU0\t X \tNV2\nGPU1\tNV2\t X \n";
  const gangfit_text matrix = {text, sizeof text - 1};
  const gangfit_string names[] = {add("x"), add("y")};
  gangfit_array ids = GANGFIT_ARRAY(names, 2);
  const char* json = NULL;
  CHECK_OK(gangfit_parse_link_matrix(matrix, strings, ids, &json));
  CHECK(strcmp(json, "{\"links\":[{\"a\":\"x\",\"b\":\"y\",\"score\":200}]}") == 0);
  gangfit_json_free(json);
  ids.count = 1;
  CHECK_REFUSED(gangfit_parse_link_matrix(matrix, strings, ids, &json), "GPU");
  CHECK(json == NULL);
}

static void a_gang_evicts_a_whole_gang(fixture* f) {
  gangfit_pod pods[2] = {
      {.name = add("old-0"), .node = add("n2"), .requests = {0, 1}, .gang = add("old")}};
  pods[1] = (gangfit_pod){
      .name = add("old-1"), .node = add("n0"), .requests = {0, 1}, .gang = add("old"), .index = 1};
  const gangfit_group old = {.name = add("old"), .pods = 2};
  const gangfit_range outline = {0, 1};
  const gangfit_changes changes = {.size = sizeof changes,
                                   .strings = strings,
                                   .pods = GANGFIT_ARRAY(pods, 2),
                                   .amounts = GANGFIT_ARRAY(&f->gpus, 1),
                                   .gangs = GANGFIT_ARRAY(&outline, 1),
                                   .groups = GANGFIT_ARRAY(&old, 1)};
  CHECK_OK(gangfit_session_update(f->session, &changes));
  f->groups[0].pods = 3;
  CHECK(first_pod_goes_to(f, ""));

  f->gang.priority = 1;
  f->gang.flags = GANGFIT_GANG_PREEMPT;
  const gangfit_plan* plan = place(f);
  CHECK(plan->verdict == GANGFIT_PLACED && plan->evictions.count == 2);
  const gangfit_eviction* second = gangfit_at(plan->evictions, 1);
  CHECK(plan_equals(plan, second->pod, "old-1") && plan_equals(plan, second->node, "n0"));
  CHECK(plan_equals(plan, second->reason, "WithItsGang"));
  CHECK_OK(gangfit_session_check(f->session, &f->gang, plan, NULL));

  const gangfit_candidate only = {.pod = add("old-0")};
  f->options.candidates = (gangfit_array)GANGFIT_ARRAY(&only, 1);
  CHECK_REFUSED(try_place(f), "without its flag");
  f->options.flags = GANGFIT_OPTIONS_HAS_CANDIDATES;
  CHECK(first_pod_goes_to(f, ""));
  CHECK_OK(gangfit_session_apply(f->session, &f->gang, plan));
  gangfit_plan_free(plan);
}

static void a_round_and_a_submit_check_give_json(fixture* f) {
  const char text[] =
      "{\"format\": \"gangfit/v1\", \"pools\": [{\"name\": \"a\"}, {\"name\": \"b\", "
      "\"awayPools\": [\"a\"]}]}";
  const gangfit_text setup = {text, sizeof text - 1};
  const gangfit_string pool = add("b");
  f->gang.values = (gangfit_array)GANGFIT_ARRAY(&pool, 1);
  f->gang.pools.count = 1;
  gangfit_gang_request request = {&f->gang, NULL};
  const gangfit_array requests = GANGFIT_ARRAY(&request, 1);
  const char* json = NULL;
  CHECK_OK(gangfit_session_run_round(f->session, setup, requests, &json));
  CHECK(strstr(json, "\"pool\":\"b\",\"priority\":0,\"borrowed\":2") != NULL);
  gangfit_json_free(json);
  CHECK_OK(gangfit_session_admit(f->session, setup, &f->gang, NULL, &json));
  CHECK(strstr(json, "pool a is not among") != NULL && strstr(json, "\"placed\"") != NULL);
  gangfit_json_free(json);
  request.gang = NULL;
  CHECK_REFUSED(gangfit_session_run_round(f->session, setup, requests, &json),
                "requests[0]: gang is null");
}

int main(void) {
  CHECK(gangfit_abi_version() == GANGFIT_ABI_VERSION);
  run(a_plan_outlives_its_session_and_a_session_its_cluster);
  run(no_fit_is_a_verdict_with_an_explanation);
  run(advice_comes_as_json);
  run(children_need_not_follow_their_parent_directly);
  run(masks_bind_place_and_check);
  run(apply_release_and_update_roll_back);
  run(a_plan_built_by_the_host_is_reserved_once);
  run(a_plan_names_devices_and_is_checked_by_them);
  run(a_published_device_goes_through_the_ledger);
  run(a_policy_becomes_json);
  run(a_gang_evicts_a_whole_gang);
  run(a_round_and_a_submit_check_give_json);
  run(the_search_stops_when_told);
  run(a_dump_has_the_cluster_and_the_gang);
  run(a_link_matrix_becomes_json);
  return 0;
}
