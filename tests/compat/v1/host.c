/* A C program of release 1.0. It must keep building and running, so never edit it. */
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

static const char* json;

static void gives(const gangfit_error* error, const char* words) {
  ok(error);
  expect(strstr(json, words) != NULL, json);
  gangfit_json_free(json);
}

static const char table[] =
    "n0 n1 n2 n3 rack r0 r1 cpu train train-0 train-1 old "
    "{\"format\": \"gangfit/v1\", \"topologies\": [{\"name\": \"network\","
    "\"levels\": [{\"name\": \"rack\", \"key\": \"rack\"}]}]}";
static const gangfit_text strings = {table, sizeof table - 1};

static gangfit_string word(const char* text) {
  return (gangfit_string){(uint32_t)(strstr(table, text) - table), (uint32_t)strlen(text)};
}

static gangfit_text text(const char* data) { return (gangfit_text){data, strlen(data)}; }

static void load(gangfit_cluster* cluster, const gangfit_amount* cpu) {
  const gangfit_label labels[] = {{word("rack"), word("r0")}, {word("rack"), word("r1")}};
  const gangfit_node nodes[] = {{.name = word("n0"), .labels = {0, 1}, .allocatable = {0, 1}},
                                {.name = word("n1"), .labels = {0, 1}, .allocatable = {0, 1}},
                                {.name = word("n2"), .labels = {1, 1}, .allocatable = {0, 1}},
                                {.name = word("n3"), .labels = {1, 1}, .allocatable = {0, 1}}};
  const gangfit_pod pod = {.name = word("old"), .node = word("n0"), .requests = {0, 1}};
  const gangfit_changes changes = {.size = sizeof changes,
                                   .strings = strings,
                                   .nodes = GANGFIT_ARRAY(nodes, 4),
                                   .pods = GANGFIT_ARRAY(&pod, 1),
                                   .labels = GANGFIT_ARRAY(labels, 2),
                                   .amounts = GANGFIT_ARRAY(cpu, 1),
                                   .topologies_json = word(strchr(table, '{'))};
  ok(gangfit_cluster_update(cluster, &changes));
  ok(gangfit_cluster_reconcile(cluster, text("{\"observed\": []}")));
}

static void ask(gangfit_session* session, const gangfit_gang* gang) {
  const gangfit_text setup = text("{\"format\": \"gangfit/v1\", \"pools\": [{\"name\": \"p\"}]}");
  const gangfit_gang_request request = {gang, NULL};
  const gangfit_array requests = GANGFIT_ARRAY(&request, 1);
  gives(gangfit_session_explain(session, gang, NULL, &json), "\"nearMisses\"");
  gives(gangfit_session_measure(session, gang, NULL, &json), "\"fittingDomains\"");
  gives(gangfit_session_run_round(session, setup, requests, &json), "\"placed\"");
  gives(gangfit_session_admit(session, setup, gang, NULL, &json), "\"placed\"");
  gives(gangfit_session_dump(session, gang, NULL, &json), "\"running\"");
}

int main(void) {
  expect(gangfit_abi_version() >= GANGFIT_ABI_VERSION, "the library is new enough");
  const gangfit_amount cpu = {word("cpu"), 1000};
  gangfit_cluster* cluster = NULL;
  ok(gangfit_cluster_new(&cluster));
  load(cluster, &cpu);

  const gangfit_group root = {
      .name = word("train"), .pods = 2, .required = word("rack"), .requests = {0, 1}};
  const gangfit_gang gang = {.size = sizeof gang,
                             .strings = strings,
                             .groups = GANGFIT_ARRAY(&root, 1),
                             .amounts = GANGFIT_ARRAY(&cpu, 1)};
  gangfit_session* session = NULL;
  ok(gangfit_cluster_open_session(cluster, &session));
  ask(session, &gang);

  gangfit_cancel* cancel = NULL;
  ok(gangfit_cancel_new(&cancel));
  const gangfit_place_options options = {.size = sizeof options, .cancel = cancel, .budget = 9999};
  const gangfit_plan* plan = NULL;
  ok(gangfit_session_place(session, &gang, &options, &plan));
  expect(plan->verdict == GANGFIT_PLACED && plan->pods.count == 2, "two pods are placed");
  uint64_t before = 0;
  ok(gangfit_session_checkpoint(session, &before));
  ok(gangfit_session_apply(session, &gang, plan));
  const gangfit_error* twice = gangfit_session_apply(session, &gang, plan);
  expect(twice != NULL && twice->code == GANGFIT_FAILED_PRECONDITION, "a plan is applied once");
  gangfit_error_free(twice);
  ok(gangfit_session_release(session, text("train")));
  ok(gangfit_session_rollback(session, before));
  ok(gangfit_session_check(session, &gang, plan, &options));

  const gangfit_string names[] = {word("train-0"), word("train-1")};
  const gangfit_array pod_names = GANGFIT_ARRAY(names, 2);
  uint64_t held = 0;
  ok(gangfit_cluster_reserve(cluster, &gang, plan, strings, pod_names, NULL, &held));
  ok(gangfit_cluster_advance(cluster, held, GANGFIT_STEP_COMMIT, strings, pod_names));
  gives(gangfit_cluster_stats(cluster, &json), "\"reserved\"");
  gives(gangfit_cluster_devices(cluster, &json), "\"unsettled\"");

  const gangfit_placed_pod* first = gangfit_at(plan->pods, 0);
  const gangfit_placed_pod* second = gangfit_at(plan->pods, 1);
  printf("placed on %.*s and %.*s\n", (int)first->node.size,
         plan->strings.data + first->node.offset, (int)second->node.size,
         plan->strings.data + second->node.offset);
  gangfit_plan_free(plan);
  gangfit_cancel_free(cancel);
  gangfit_session_free(session);
  gangfit_cluster_free(cluster);
  return 0;
}
