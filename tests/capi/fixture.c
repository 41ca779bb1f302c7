#include "fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void check_true(bool holds, const char* condition, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s does not hold\n", line, condition);
  exit(1);
}

void check_error(const gangfit_error* error, uint32_t code, const char* words, int line) {
  const gangfit_error got = error == NULL ? (gangfit_error){0, ""} : *error;
  if (got.code != code || strstr(got.message, words) == NULL) {
    fprintf(stderr, "line %d: got code %u, \"%s\"; want code %u, \"%s\"\n", line, got.code,
            got.message, code, words);
    exit(1);
  }
  gangfit_error_free(error);
}

static char table[4096];
static uint32_t table_used;
const gangfit_text strings = {table, sizeof table};

gangfit_string add(const char* text) {
  const gangfit_string string = {table_used, (uint32_t)strlen(text)};
  CHECK(string.size <= sizeof table - table_used);
  while (*text != '\0') table[table_used++] = *text++;
  return string;
}

bool table_equals(gangfit_text source, gangfit_string string, const char* text) {
  return string.size == strlen(text) && table_contains(source, string, text);
}

bool table_contains(gangfit_text source, gangfit_string string, const char* text) {
  CHECK((size_t)string.offset + string.size <= source.size);
  const size_t size = strlen(text);
  for (size_t at = 0; at + size <= string.size; ++at) {
    if (memcmp(source.data + string.offset + at, text, size) == 0) return true;
  }
  return false;
}

bool plan_equals(const gangfit_plan* plan, gangfit_string string, const char* text) {
  return table_equals(plan->strings, string, text);
}

bool plan_contains(const gangfit_plan* plan, gangfit_string string, const char* text) {
  return table_contains(plan->strings, string, text);
}

void run(void (*test)(fixture*)) {
  table_used = 0;
  fixture f = {
      .labels = {{add("rack"), add("r0")}, {add("rack"), add("r1")}},
      .gpus = {add("gpu"), 8},
      .groups = {{.name = add("train"), .pods = 2, .required = add("rack"), .requests = {0, 1}}},
      .options = {.size = sizeof(gangfit_place_options), .strings = strings},
  };
  for (int i = 0; i < 5; ++i) {
    const char name[] = {'n', (char)('0' + i), '\0'};
    f.nodes[i] =
        (gangfit_node){.name = add(name), .labels = {i < 2 ? 0 : 1, 1}, .allocatable = {0, 1}};
  }
  f.changes = (gangfit_changes){
      .size = sizeof(gangfit_changes),
      .strings = strings,
      .nodes = GANGFIT_ARRAY(f.nodes, 5),
      .labels = GANGFIT_ARRAY(f.labels, 2),
      .amounts = GANGFIT_ARRAY(&f.gpus, 1),
      .topologies_json = add("{\"format\": \"gangfit/v1\", \"topologies\": [{\"name\": \"network\","
                             "\"levels\": [{\"name\": \"rack\", \"key\": \"rack\"}]}]}"),
  };
  f.gang = (gangfit_gang){.size = sizeof(gangfit_gang),
                          .strings = strings,
                          .groups = GANGFIT_ARRAY(f.groups, 1),
                          .amounts = GANGFIT_ARRAY(&f.gpus, 1)};
  CHECK_OK(gangfit_cluster_new(&f.cluster));
  CHECK_OK(gangfit_cluster_update(f.cluster, &f.changes));
  CHECK_OK(gangfit_cluster_open_session(f.cluster, &f.session));
  test(&f);
  gangfit_session_free(f.session);
  gangfit_cluster_free(f.cluster);
}

const gangfit_error* try_place(fixture* f) {
  const gangfit_plan stale = {0};
  const gangfit_plan* plan = &stale;
  const gangfit_error* error = gangfit_session_place(f->session, &f->gang, &f->options, &plan);
  CHECK(plan != &stale && (plan == NULL) == (error != NULL));
  gangfit_plan_free(plan);
  return error;
}

bool first_pod_goes_to(fixture* f, const char* node) {
  const gangfit_plan* plan = NULL;
  CHECK_OK(gangfit_session_place(f->session, &f->gang, &f->options, &plan));
  const gangfit_placed_pod none = {0};
  const gangfit_placed_pod* pod = plan->pods.count == 0 ? &none : gangfit_at(plan->pods, 0);
  const bool goes = plan_equals(plan, pod->node, node);
  gangfit_plan_free(plan);
  return goes;
}

bool stats_contain(const fixture* f, const char* text) {
  const char* json = NULL;
  CHECK_OK(gangfit_cluster_stats(f->cluster, &json));
  const bool found = strstr(json, text) != NULL;
  gangfit_json_free(json);
  return found;
}
