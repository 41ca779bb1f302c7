/* Committing plans and rounds through the C ABI. The Go tests follow each field across it. */
#include <string.h>

#include "fixture.h"

static const char pools[] =
    "{\"format\": \"gangfit/v1\", \"pools\": [{\"name\": \"a\"}, {\"name\": \"b\", "
    "\"awayPools\": [\"a\"]}]}";
static const gangfit_text setup = {pools, sizeof pools - 1};

/* Sends the batch, and opens a session that sees it. */
static void update(fixture* f, const gangfit_changes* changes) {
  CHECK_OK(gangfit_cluster_update(f->cluster, changes));
  gangfit_session_free(f->session);
  CHECK_OK(gangfit_cluster_open_session(f->cluster, &f->session));
}

/* Puts "old" on n4 for that pool, and makes the gang need all of r1. */
static void crowd(fixture* f, const char* pool) {
  const gangfit_pod old = {
      .name = add("old"), .node = add("n4"), .requests = {0, 1}, .pool = add(pool)};
  const gangfit_changes changes = {.size = sizeof changes,
                                   .strings = strings,
                                   .pods = GANGFIT_ARRAY(&old, 1),
                                   .amounts = GANGFIT_ARRAY(&f->gpus, 1)};
  update(f, &changes);
  f->groups[0].pods = 3;
}

/* Checks a commit for the gang of crowd(), and reports its pods as they came. */
static void carry_out(fixture* f, const gangfit_commit* commit, const char* reason) {
  CHECK(commit->size == sizeof *commit && commit->commitments.count == 1);
  const gangfit_commitment* gang = gangfit_at(commit->commitments, 0);
  CHECK(table_equals(commit->strings, gang->gang, "train") && gang->reservation != 0);
  CHECK(gang->pods.count == 3 && gang->evictions.count == 1 && commit->waits_for.count == 3);
  const gangfit_eviction* victim = gangfit_at(commit->evictions, gang->evictions.first);
  CHECK(table_equals(commit->strings, victim->pod, "old") &&
        table_equals(commit->strings, victim->reason, reason));
  for (size_t i = 0; i < 3; ++i) {
    const gangfit_pod* pod = gangfit_at(commit->pods, i);
    const gangfit_range* waits = gangfit_at(commit->waits_for, i);
    CHECK(waits->count == (table_equals(commit->strings, pod->node, "n4") ? 1U : 0U));
    if (waits->count == 0) continue;
    const gangfit_string* name = gangfit_at(commit->values, waits->first);
    CHECK(table_equals(commit->strings, *name, "old"));
  }
  CHECK(stats_contain(f, "\"reserved\":3") && stats_contain(f, "\"victims\":[\"old\"]"));

  const gangfit_changes report = {.size = sizeof report,
                                  .strings = commit->strings,
                                  .pods = commit->pods,
                                  .removed_pods = GANGFIT_ARRAY(&victim->pod, 1),
                                  .amounts = commit->amounts,
                                  .device_uses = commit->device_uses,
                                  .shares = commit->shares,
                                  .values = commit->values};
  update(f, &report);
  CHECK(stats_contain(f, "\"pods\":3,\"reserved\":0"));
  f->groups[0].name = add("next");
  CHECK(first_pod_goes_to(f, ""));
}

static void a_plan_with_a_victim_is_committed_once(fixture* f) {
  crowd(f, "");
  f->gang.priority = 1;
  f->gang.flags = GANGFIT_GANG_PREEMPT;
  const gangfit_plan* plan = NULL;
  CHECK_OK(gangfit_session_place(f->session, &f->gang, NULL, &plan));
  const gangfit_string names[] = {add("t0"), add("t1"), add("t2")};
  const gangfit_array pod_names = GANGFIT_ARRAY(names, 3);
  const gangfit_commit* commit = NULL;
  CHECK_OK(gangfit_cluster_commit(f->cluster, &f->gang, plan, strings, pod_names, NULL, &commit));
  const gangfit_commit* again = commit;
  CHECK_FAILS(gangfit_cluster_commit(f->cluster, &f->gang, plan, strings, pod_names, NULL, &again),
              GANGFIT_ABORTED, "");
  CHECK(again == NULL);
  gangfit_plan_free(plan);
  carry_out(f, commit, "LowerPriority");
  gangfit_commit_free(commit);
}

static void a_round_goes_past_a_malformed_gang_and_is_committed(fixture* f) {
  crowd(f, "b");
  const gangfit_group odd = {.name = add("odd"), .pods = 1, .fabric = 9};
  const gangfit_gang faulty = {
      .size = sizeof faulty, .strings = strings, .groups = GANGFIT_ARRAY(&odd, 1)};
  const gangfit_gang_request gangs[] = {{&faulty, NULL}, {&f->gang, NULL}};
  const gangfit_array requests = GANGFIT_ARRAY(gangs, 2);
  const gangfit_round* round = NULL;
  CHECK_OK(gangfit_session_plan_round(f->session, setup, requests, &round));
  CHECK(round->size == sizeof *round && round->plans.count == 2 && round->faults.count == 1);
  const gangfit_round_fault* fault = gangfit_at(round->faults, 0);
  CHECK(table_equals(round->strings, fault->kind, "gang") &&
        table_equals(round->strings, fault->name, "odd"));
  CHECK(table_contains(round->strings, fault->message,
                       "requests[0]: gang: groups[0]: unknown fabric 9"));
  CHECK(table_contains(round->strings, round->usage_json, "\"size\":{\"gpu\":40}"));
  const gangfit_pool_plan* first = gangfit_at(round->plans, 0);
  CHECK(plan_equals(first->plan, first->pool, "a") && first->plan->pods.count == 3);
  const gangfit_pool_plan* second = gangfit_at(round->plans, 1);
  CHECK(plan_equals(second->plan, second->plan->reason, "InvalidGang"));

  const char* json = NULL;
  CHECK_OK(gangfit_session_dump_round(f->session, setup, requests, &json));
  CHECK(strstr(json, "\"awayPools\"") != NULL && strstr(json, "\"train\"") != NULL);
  gangfit_json_free(json);

  const gangfit_string train = f->groups[0].name;
  const gangfit_pod_name names[] = {{train, add("t0")}, {train, add("t1")}, {train, add("t2")}};
  gangfit_array pod_names = GANGFIT_ARRAY(names, 2);
  const gangfit_commit* commit = NULL;
  CHECK_REFUSED(gangfit_cluster_commit_round(f->cluster, setup, requests, round->plans, strings,
                                             pod_names, &commit),
                "");
  pod_names.count = 3;
  CHECK_OK(gangfit_cluster_commit_round(f->cluster, setup, requests, round->plans, strings,
                                        pod_names, &commit));
  gangfit_round_free(round);
  carry_out(f, commit, "Borrowed");
  gangfit_commit_free(commit);
}

static void a_planned_pod_becomes_one_to_report(fixture* f) {
  const gangfit_plan* plan = NULL;
  CHECK_OK(gangfit_session_place(f->session, &f->gang, NULL, &plan));
  const gangfit_text pool = {"a", 1};
  const gangfit_text name = {"t1", 2};
  const gangfit_commit* report = NULL;
  CHECK_OK(gangfit_pod_to_report(&f->gang, plan, pool, 7, 1, name, &report));
  CHECK(report->commitments.count == 0 && report->pods.count == 1);
  const gangfit_pod* pod = gangfit_at(report->pods, 0);
  CHECK(table_equals(report->strings, pod->name, "t1") &&
        table_equals(report->strings, pod->node, "n1"));
  CHECK(table_equals(report->strings, pod->pool, "a") && pod->priority == 7 && pod->index == 1);
  gangfit_commit_free(report);
  CHECK_REFUSED(gangfit_pod_to_report(&f->gang, plan, pool, 7, 2, name, &report), "");
  gangfit_plan_free(plan);
}

static void a_disruption_budget_bars_a_victim(fixture* f) {
  crowd(f, "");
  f->gang.priority = 1;
  f->gang.flags = GANGFIT_GANG_PREEMPT;
  const gangfit_string old = add("old");
  gangfit_disruption_budget budget = {.name = add("web"), .pods = {0, 1}};
  const gangfit_changes changes = {.size = sizeof changes,
                                   .strings = strings,
                                   .values = GANGFIT_ARRAY(&old, 1),
                                   .disruption_budgets = GANGFIT_ARRAY(&budget, 1)};
  update(f, &changes);
  CHECK(first_pod_goes_to(f, ""));
  budget.allowed = 1;
  update(f, &changes);
  CHECK(first_pod_goes_to(f, "n2"));
}

static void a_hold_timeout_of_zero_is_never(fixture* f) {
  gangfit_cluster_free(f->cluster);
  CHECK_OK(gangfit_cluster_new(&f->cluster));
  f->changes.device_settings_json = add("{\"holdTimeoutNs\": 0}");
  update(f, &f->changes);
  const gangfit_plan* plan = NULL;
  CHECK_OK(gangfit_session_place(f->session, &f->gang, NULL, &plan));
  const gangfit_string names[] = {add("t0"), add("t1")};
  const gangfit_array pod_names = GANGFIT_ARRAY(names, 2);
  uint64_t id = 0;
  CHECK_OK(gangfit_cluster_reserve(f->cluster, &f->gang, plan, strings, pod_names, NULL, &id));
  gangfit_plan_free(plan);
  const gangfit_changes later = {.size = sizeof later, .now_ns = INT64_C(1) << 60};
  update(f, &later);
  CHECK_OK(gangfit_cluster_advance(f->cluster, id, GANGFIT_STEP_RENEW, strings, pod_names));
  CHECK(stats_contain(f, "\"reserved\":2") && !stats_contain(f, "deadline"));
}

static void a_hold_of_the_first_version_has_no_pool(fixture* f) {
  const gangfit_hold hold = {.gang = add("g"), .nodes = {0, 1}, .until_ns = 1, .pool = add("b")};
  gangfit_changes changes = {.size = offsetof(gangfit_changes, disruption_budgets),
                             .strings = strings,
                             .values = GANGFIT_ARRAY(&f->nodes[0].name, 1),
                             .holds = {&hold, 1, offsetof(gangfit_hold, pool)},
                             .pool_setup_json = add("not read")};
  update(f, &changes);
  CHECK(stats_contain(f, "\"gang\":\"g\"") && !stats_contain(f, "\"pool\""));
  changes.holds.stride = sizeof hold;
  update(f, &changes);
  CHECK(stats_contain(f, "\"pool\":\"b\""));
  changes.size = sizeof changes;
  CHECK_REFUSED(gangfit_cluster_update(f->cluster, &changes), "pool_setup_json");
}

static void malformed_plans_of_a_round_are_refused(fixture* f) {
  const gangfit_eviction eviction = {.pod = add("old"), .reason = add("Whim")};
  const gangfit_plan plan = {
      .size = sizeof plan, .strings = strings, .evictions = GANGFIT_ARRAY(&eviction, 1)};
  const gangfit_pool_plan records[] = {
      {.plan = NULL}, {.plan = &plan, .flags = 2}, {.plan = &plan}};
  const char* const words[] = {"plans[0]: plan is null", "unknown flags",
                               "unknown reason \"Whim\""};
  const gangfit_array none = {0};
  for (size_t i = 0; i < 3; ++i) {
    const gangfit_array plans = GANGFIT_ARRAY(&records[i], 1);
    const gangfit_commit* commit = NULL;
    CHECK_REFUSED(
        gangfit_cluster_commit_round(f->cluster, setup, none, plans, strings, none, &commit),
        words[i]);
  }
  CHECK_REFUSED(gangfit_cluster_commit_round(f->cluster, setup, none, none, strings, none, NULL),
                "the output pointer");
  gangfit_round_free(NULL);
  gangfit_commit_free(NULL);
}

int main(void) {
  run(a_plan_with_a_victim_is_committed_once);
  run(a_round_goes_past_a_malformed_gang_and_is_committed);
  run(a_planned_pod_becomes_one_to_report);
  run(a_disruption_budget_bars_a_victim);
  run(a_hold_timeout_of_zero_is_never);
  run(a_hold_of_the_first_version_has_no_pool);
  run(malformed_plans_of_a_round_are_refused);
  return 0;
}
