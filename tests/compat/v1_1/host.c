/* A C program of release 1.1. It must keep building and running, so never edit it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gangfit.h"

static void expect(int holds, const char* what) {
  if (holds) return;
  fprintf(stderr, "does not hold: %s\n", what);
  exit(1);
}

static void ok(const gangfit_error* error) { expect(error == NULL, error ? error->message : ""); }

static void aborts(const gangfit_error* error, const char* what) {
  expect(error != NULL && error->code == GANGFIT_ABORTED, what);
  gangfit_error_free(error);
}

static const char* json;

static void gives(const gangfit_error* error, const char* words) {
  ok(error);
  expect(strstr(json, words) != NULL, json);
  gangfit_json_free(json);
}

#define TOPOLOGIES                                                         \
  "{\"format\": \"gangfit/v1\", \"topologies\": [{\"name\": \"network\", " \
  "\"levels\": [{\"name\": \"rack\", \"key\": \"rack\"}]}]}"
#define POOLS "{\"format\": \"gangfit/v1\", \"pools\": [{\"name\": \"main\"}]}"
#define CLAIMS "[{\"requests\": [{\"name\": \"gpu\"}], \"sharedAs\": \"job\"}]"

static const char table[] =
    "n0 n1 n2 n3 r0 r1 cpu watts gpu0 link type slow web-0 web-1 train-0 train-1 batch-0 all "
    "backup infer lost unknown anti-affinity" TOPOLOGIES POOLS CLAIMS;
static const gangfit_text strings = {table, sizeof table - 1};

static gangfit_string word(const char* text) {
  return (gangfit_string){(uint32_t)(strstr(table, text) - table), (uint32_t)strlen(text)};
}

static gangfit_text text(const char* data) { return (gangfit_text){data, strlen(data)}; }

static int is(gangfit_text in, gangfit_string string, const char* expected) {
  return string.size == strlen(expected) &&
         memcmp(in.data + string.offset, expected, string.size) == 0;
}

static gangfit_amount amounts[3];
static const gangfit_range one_core = {0, 1};
static const gangfit_range two_cores = {1, 1};
static const gangfit_range watts = {2, 1};

static gangfit_gang gang_of(const gangfit_group* root, uint32_t flags) {
  return (gangfit_gang){.size = sizeof(gangfit_gang),
                        .strings = strings,
                        .groups = GANGFIT_ARRAY(root, 1),
                        .amounts = GANGFIT_ARRAY(amounts, 3),
                        .priority = 1,
                        .flags = flags};
}

/* Makes two racks of two nodes, with a pod of web in each. That on n2 is the cheaper to lose. */
static void load(gangfit_cluster* cluster) {
  amounts[0] = (gangfit_amount){word("cpu"), 1000};
  amounts[1] = (gangfit_amount){word("cpu"), 2000};
  amounts[2] = (gangfit_amount){word("watts"), 300};
  const gangfit_label labels[] = {
      {word("rack"), word("r0")}, {word("rack"), word("r1")}, {word("type"), word("gpu")}};
  const gangfit_taint slow = {.key = word("slow")};
  const gangfit_device devices[] = {
      {.id = word("link"), .flags = GANGFIT_DEVICE_REMOTE, .attributes = {2, 1}, .taints = {0, 1}},
      {.id = word("gpu0"), .attributes = {2, 1}, .consumes = watts}};
  const gangfit_node nodes[] = {{.name = word("n0"), .labels = {0, 1}, .allocatable = two_cores},
                                {.name = word("n1"),
                                 .labels = {0, 1},
                                 .allocatable = two_cores,
                                 .devices = {0, 2},
                                 .counters = watts},
                                {.name = word("n2"), .labels = {1, 1}, .allocatable = two_cores},
                                {.name = word("n3"), .labels = {1, 1}, .allocatable = two_cores}};
  const gangfit_pod pods[] = {{.name = word("web-0"),
                               .node = word("n0"),
                               .requests = one_core,
                               .gang = word("web"),
                               .eviction_cost = 5,
                               .flags = GANGFIT_POD_HAS_EVICTION_COST},
                              {.name = word("web-1"),
                               .node = word("n2"),
                               .requests = one_core,
                               .gang = word("web"),
                               .index = 1}};
  const gangfit_string web[] = {word("web-0"), word("web-1")};
  const gangfit_disruption_budget budget = {.name = word("web"), .pods = {0, 2}, .allowed = 1};
  const gangfit_changes changes = {.size = sizeof changes,
                                   .strings = strings,
                                   .nodes = GANGFIT_ARRAY(nodes, 4),
                                   .pods = GANGFIT_ARRAY(pods, 2),
                                   .labels = GANGFIT_ARRAY(labels, 3),
                                   .amounts = GANGFIT_ARRAY(amounts, 3),
                                   .taints = GANGFIT_ARRAY(&slow, 1),
                                   .topologies_json = word(TOPOLOGIES),
                                   .devices = GANGFIT_ARRAY(devices, 2),
                                   .values = GANGFIT_ARRAY(web, 2),
                                   .disruption_budgets = GANGFIT_ARRAY(&budget, 1),
                                   .pool_setup_json = word(POOLS)};
  ok(gangfit_cluster_update(cluster, &changes));
}

static void avoid_pods(gangfit_session* session) {
  const gangfit_group root = {.name = word("backup"), .pods = 1};
  const gangfit_gang gang = gang_of(&root, 0);
  const gangfit_string web[] = {word("web-0"), word("web-1")};
  const gangfit_node_mask mask = {.rule = word("anti-affinity"),
                                  .avoid = {0, 2},
                                  .topology = word("network"),
                                  .level = word("rack")};
  const gangfit_place_options options = {.size = sizeof options,
                                         .strings = strings,
                                         .masks = GANGFIT_ARRAY(&mask, 1),
                                         .nodes = GANGFIT_ARRAY(web, 2)};
  gives(gangfit_session_explain(session, &gang, &options, &json), "\"anti-affinity\"");
}

static void claim_devices(gangfit_session* session) {
  const gangfit_group root = {.name = word("infer"), .pods = 1, .claims_json = word(CLAIMS)};
  const gangfit_gang gang = gang_of(&root, 0);
  const gangfit_plan* plan = NULL;
  ok(gangfit_session_place(session, &gang, NULL, &plan));
  expect(plan->device_uses.count == 1, "the claim gets one device");
  const gangfit_device_use* use = gangfit_at(plan->device_uses, 0);
  expect(is(plan->strings, use->id, "gpu0") && is(plan->strings, use->request, "gpu") &&
             is(plan->strings, use->shared_claim, "job"),
         "it is the one with no taint");
  gangfit_plan_free(plan);
}

static void move(gangfit_session* session, const gangfit_group* train_root) {
  const gangfit_group web_root = {
      .name = word("web"), .pods = 2, .requests = one_core, .moves = GANGFIT_MOVES_SINGLY};
  const gangfit_gang web = gang_of(&web_root, 0);
  const gangfit_gang train = gang_of(train_root, 0);
  const gangfit_gang_request gangs[] = {{.gang = &web}, {.gang = &train}};
  const gangfit_array requests = GANGFIT_ARRAY(gangs, 2);
  const gangfit_move_goal fit = {.size = sizeof fit, .strings = strings, .fit = word("train")};
  const gangfit_move_options options = {.size = sizeof options, .budget = 1000000};
  const gangfit_move_plan* plan = NULL;
  ok(gangfit_session_plan_moves(session, &fit, requests, &options, &plan));
  expect(plan->steps.count == 1 && plan->cost == 1 && plan->flags & GANGFIT_PLAN_OPTIMAL &&
             plan->fitted->pods.count == 2,
         "one step makes room");
  const gangfit_move_step* step = gangfit_at(plan->steps, 0);
  const gangfit_moved_pod* moved = gangfit_at(plan->pods, step->pods.first);
  expect(is(plan->strings, step->gang, "web") && is(plan->strings, moved->pod, "web-1") &&
             is(plan->strings, moved->from, "n2") && !is(plan->strings, moved->to, "n3"),
         "web-1 leaves its rack");
  ok(gangfit_session_check_moves(session, &fit, requests, plan));
  gangfit_move_plan_free(plan);

  const gangfit_string node = word("n0");
  const gangfit_move_goal empty = {.size = sizeof empty,
                                   .strings = strings,
                                   .empty = GANGFIT_ARRAY(&node, 1),
                                   .max_cost = 4,
                                   .flags = GANGFIT_GOAL_HAS_MAX_COST};
  ok(gangfit_session_plan_moves(session, &empty, requests, NULL, &plan));
  expect(is(plan->strings, plan->reason, "MaxCost"), "web-0 costs too much");
  gangfit_move_plan_free(plan);

  const gangfit_move_goal rack = {.size = sizeof rack,
                                  .strings = strings,
                                  .free_level = word("rack"),
                                  .free_resource = word("cpu"),
                                  .free_count = 1};
  gives(gangfit_session_dump_moves(session, &rack, requests, NULL, &json), "\"free\"");
  const gangfit_array running = GANGFIT_ARRAY(gangs, 1);
  gives(gangfit_session_explain_with_moves(session, &train, NULL, running, &json), "\"move\"");
}

static size_t victims_of(gangfit_session* session, const gangfit_gang* gang) {
  const gangfit_plan* plan = NULL;
  ok(gangfit_session_place(session, gang, NULL, &plan));
  const size_t victims = plan->evictions.count;
  gangfit_plan_free(plan);
  return victims;
}

static void keep_budgets(gangfit_session* session) {
  const gangfit_group root = {.name = word("all"), .pods = 4, .requests = two_cores};
  const gangfit_gang gang = gang_of(&root, GANGFIT_GANG_PREEMPT);
  expect(victims_of(session, &gang) == 0, "a budget is kept");
  const gangfit_string name = word("web");
  const gangfit_changes changes = {.size = sizeof changes,
                                   .strings = strings,
                                   .removed_disruption_budgets = GANGFIT_ARRAY(&name, 1)};
  ok(gangfit_session_update(session, &changes));
  expect(victims_of(session, &gang) == 2, "both pods go once it is removed");
}

/* Runs the manual's cycle for a gang that has to evict. The caller frees the result. */
static const gangfit_commit* commit_plan(gangfit_cluster* cluster, const gangfit_group* root) {
  const gangfit_gang gang = gang_of(root, GANGFIT_GANG_PREEMPT);
  gangfit_session* session = NULL;
  ok(gangfit_cluster_open_session(cluster, &session));
  const gangfit_plan* plan = NULL;
  ok(gangfit_session_place(session, &gang, NULL, &plan));
  gangfit_session_free(session);

  const gangfit_string names[] = {word("train-0"), word("train-1")};
  const gangfit_array pod_names = GANGFIT_ARRAY(names, 2);
  const gangfit_commit* commit = NULL;
  ok(gangfit_cluster_commit(cluster, &gang, plan, strings, pod_names, NULL, &commit));
  const gangfit_commitment* commitment = gangfit_at(commit->commitments, 0);
  expect(commitment->pods.count == 2 && commitment->evictions.count == 1, "a plan is committed");
  const gangfit_eviction* victim = gangfit_at(commit->evictions, commitment->evictions.first);
  expect(is(commit->strings, victim->pod, "web-1"), "web-1 goes");
  for (size_t i = 0; i < commit->pods.count; ++i) {
    const gangfit_pod* pod = gangfit_at(commit->pods, i);
    const gangfit_range* waits_for = gangfit_at(commit->waits_for, i);
    expect((waits_for->count == 1) == is(commit->strings, pod->node, "n2"), "one pod waits for it");
  }
  ok(gangfit_cluster_advance(cluster, commitment->reservation, GANGFIT_STEP_RENEW, strings,
                             pod_names));
  gives(gangfit_cluster_stats(cluster, &json), "\"waitsFor\"");

  const gangfit_commit* report = NULL;
  ok(gangfit_pod_to_report(&gang, plan, text(""), 1, 1, text("train-1"), &report));
  const gangfit_pod* second = gangfit_at(report->pods, 0);
  expect(is(report->strings, second->gang, "train") && second->index == 1, "the pod to report");
  gangfit_commit_free(report);
  gangfit_plan_free(plan);

  const gangfit_changes bound = {.size = sizeof bound,
                                 .strings = commit->strings,
                                 .pods = commit->pods,
                                 .removed_pods = GANGFIT_ARRAY(&victim->pod, 1),
                                 .amounts = commit->amounts,
                                 .device_uses = commit->device_uses,
                                 .shares = commit->shares,
                                 .values = commit->values};
  ok(gangfit_cluster_update(cluster, &bound));
  return commit;
}

static void commit_round(gangfit_cluster* cluster) {
  const gangfit_group batch_root = {.name = word("batch"), .pods = 1, .requests = two_cores};
  const gangfit_group lost_root = {.name = word("lost"), .pods = 1};
  const gangfit_gang batch = gang_of(&batch_root, 0);
  gangfit_gang lost = gang_of(&lost_root, 0);
  lost.queue = word("unknown");
  const gangfit_gang_request gangs[] = {{.gang = &batch}, {.gang = &lost}};
  const gangfit_array requests = GANGFIT_ARRAY(gangs, 2);
  const gangfit_text setup = text(POOLS);
  gangfit_session* session = NULL;
  ok(gangfit_cluster_open_session(cluster, &session));
  const gangfit_round* round = NULL;
  ok(gangfit_session_plan_round(session, setup, requests, &round));
  gives(gangfit_session_dump_round(session, setup, requests, &json), "\"batch\"");
  gangfit_session_free(session);
  expect(round->plans.count == 2 && round->faults.count == 1, "a fault does not stop a round");
  const gangfit_round_fault* fault = gangfit_at(round->faults, 0);
  expect(is(round->strings, fault->kind, "gang") && is(round->strings, fault->name, "lost"),
         "the fault names the gang");
  const gangfit_pool_plan* first = gangfit_at(round->plans, 0);
  expect(is(first->plan->strings, first->pool, "main") &&
             !(first->flags & GANGFIT_POOL_PLAN_NEEDS_RELEASING),
         "batch gets idle room");

  const gangfit_pod_name name = {.gang = word("batch"), .name = word("batch-0")};
  const gangfit_array names = GANGFIT_ARRAY(&name, 1);
  const gangfit_commit* commit = NULL;
  ok(gangfit_cluster_commit_round(cluster, setup, requests, round->plans, strings, names, &commit));
  const gangfit_pod* pod = gangfit_at(commit->pods, 0);
  expect(is(commit->strings, pod->node, "n1"), "a round is committed");
  gangfit_commit_free(commit);
  aborts(
      gangfit_cluster_commit_round(cluster, setup, requests, round->plans, strings, names, &commit),
      "only once");
  gangfit_round_free(round);
}

int main(void) {
  expect(gangfit_abi_version() >= GANGFIT_ABI_VERSION, "the library is new enough");
  gangfit_cluster* cluster = NULL;
  ok(gangfit_cluster_new(&cluster));
  load(cluster);
  const gangfit_group train = {
      .name = word("train"), .pods = 2, .required = word("rack"), .requests = two_cores};
  gangfit_session* session = NULL;
  ok(gangfit_cluster_open_session(cluster, &session));
  avoid_pods(session);
  claim_devices(session);
  move(session, &train);
  keep_budgets(session);
  gangfit_session_free(session);

  const gangfit_commit* commit = commit_plan(cluster, &train);
  commit_round(cluster);
  const gangfit_pod* first = gangfit_at(commit->pods, 0);
  const gangfit_pod* second = gangfit_at(commit->pods, 1);
  printf("placed on %.*s and %.*s\n", (int)first->node.size,
         commit->strings.data + first->node.offset, (int)second->node.size,
         commit->strings.data + second->node.offset);
  gangfit_commit_free(commit);
  gangfit_cluster_free(cluster);
  return 0;
}
