/* The code that docs/c.md shows. */
#include <stdio.h>

#include "fixture.h"
#include "gangfit.h"

static bool update(gangfit_cluster* cluster, gangfit_changes changes) {
  const gangfit_error* error = gangfit_cluster_update(cluster, &changes);
  if (error != NULL) {
    fprintf(stderr, "%s\n", error->message);
    gangfit_error_free(error);
    return false;
  }
  return true;
}

static void an_error_is_printed(fixture* f) {
  CHECK(update(f->cluster, f->changes));
  f->changes.size = 1;
  CHECK(!update(f->cluster, f->changes));
}

static void the_gang_is_four_pods_in_one_rack(fixture* f) {
  static const char table[] =
      "train"
      "rack"
      "gpu";
  const gangfit_amount gpus = {.resource = {9, 3}, .value = 8};
  const gangfit_group root = {.name = {0, 5}, .required = {5, 4}, .pods = 4, .requests = {0, 1}};
  const gangfit_gang gang = {.size = sizeof gang,
                             .strings = {table, sizeof table - 1},
                             .groups = GANGFIT_ARRAY(&root, 1),
                             .amounts = GANGFIT_ARRAY(&gpus, 1)};

  const gangfit_plan* plan = NULL;
  CHECK_OK(gangfit_session_place(f->session, &gang, &f->options, &plan));
  CHECK(plan_equals(plan, plan->message,
                    "train needs 4 pods in one rack; the best rack, r1, holds 3"));
  gangfit_plan_free(plan);
}

static void a_record_of_a_commit_is_reported_as_it_is(fixture* f) {
  const gangfit_plan* plan = NULL;
  CHECK_OK(gangfit_session_place(f->session, &f->gang, NULL, &plan));
  const gangfit_string names[] = {add("train-0"), add("train-1")};
  const gangfit_array pod_names = GANGFIT_ARRAY(names, 2);
  const gangfit_commit* commit = NULL;
  CHECK_OK(gangfit_cluster_commit(f->cluster, &f->gang, plan, strings, pod_names, NULL, &commit));
  gangfit_plan_free(plan);
  const gangfit_pod* pod = gangfit_at(commit->pods, 1);

  const gangfit_changes report = {.size = sizeof report,
                                  .strings = commit->strings,
                                  .pods = {pod, 1, commit->pods.stride},
                                  .amounts = commit->amounts,
                                  .device_uses = commit->device_uses,
                                  .shares = commit->shares,
                                  .values = commit->values};

  CHECK(update(f->cluster, report));
  CHECK(stats_contain(f, "\"pods\":1,\"reserved\":1"));
  gangfit_commit_free(commit);
}

static void a_rack_that_is_free_needs_no_step(fixture* f) {
  gangfit_session* session = f->session;
  const gangfit_array requests = {0};

  static const char table[] =
      "rack"
      "gpu";
  const gangfit_move_goal goal = {.size = sizeof goal,
                                  .strings = {table, sizeof table - 1},
                                  .free_level = {0, 4},
                                  .free_resource = {4, 3}};
  const gangfit_move_plan* plan = NULL;
  const gangfit_error* error = gangfit_session_plan_moves(session, &goal, requests, NULL, &plan);

  CHECK_OK(error);
  CHECK(plan->verdict == GANGFIT_MOVE_PLANNED && plan->steps.count == 0);
  gangfit_move_plan_free(plan);
}

int main(void) {
  run(a_rack_that_is_free_needs_no_step);
  run(a_record_of_a_commit_is_reported_as_it_is);
  run(an_error_is_printed);
  run(the_gang_is_four_pods_in_one_rack);
  return 0;
}
