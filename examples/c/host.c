/* A minimal host: it plans a gang, refuses one of the chosen nodes and plans again. Then it
 * commits, evicts, and binds each pod once its room is free. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gangfit.h"

enum { NODES = 4, PODS = 2 };

static void fail(const char* message, size_t size) {
  fprintf(stderr, "%.*s\n", (int)size, message);
  exit(1);
}

/* A host that carries on after an error passes it to gangfit_error_free(). */
static void check(const gangfit_error* error) {
  if (error != NULL) fail(error->message, strlen(error->message));
}

/* One string table serves all our messages. */
static char table[1024];
static const gangfit_text strings = {table, sizeof table};

static gangfit_string add_bytes(const char* data, size_t size) {
  static uint32_t used = 0;
  if (size > sizeof table - used) abort();
  const gangfit_string string = {used, (uint32_t)size};
  for (size_t i = 0; i < size; ++i) table[used++] = data[i];
  return string;
}

static gangfit_string add(const char* text) { return add_bytes(text, strlen(text)); }

/* Stands for the host's own predicates: volumes, ports and so on. */
static bool host_accepts(const char* node, size_t size) {
  return size != 2 || memcmp(node, "n1", size) != 0;
}

/* r0, with the nodes n0 and n1, and r1, with n2 and n3. The pod "batch" takes all of n3. */
static void load_two_racks(gangfit_cluster* cluster) {
  const gangfit_string rack = add("example.com/rack");
  const gangfit_label labels[] = {{rack, add("r0")}, {rack, add("r1")}};
  const gangfit_amount gpus = {add("nvidia.com/gpu"), 8};
  const gangfit_node nodes[NODES] = {
      /* A range is {first, count}, in the arrays of the same message. */
      {.name = add("n0"), .labels = {0, 1}, .allocatable = {0, 1}},
      {.name = add("n1"), .labels = {0, 1}, .allocatable = {0, 1}},
      {.name = add("n2"), .labels = {1, 1}, .allocatable = {0, 1}},
      {.name = add("n3"), .labels = {1, 1}, .allocatable = {0, 1}},
  };
  const gangfit_pod batch = {.name = add("batch"), .node = add("n3"), .requests = {0, 1}};
  const gangfit_changes changes = {
      .size = sizeof changes,
      .strings = strings,
      .nodes = GANGFIT_ARRAY(nodes, NODES),
      .pods = GANGFIT_ARRAY(&batch, 1),
      .labels = GANGFIT_ARRAY(labels, 2),
      .amounts = GANGFIT_ARRAY(&gpus, 1),
      .topologies_json =
          add("{\"format\": \"gangfit/v1\", \"topologies\": [{\"name\": \"network\","
              "\"levels\": [{\"name\": \"rack\", \"key\": \"example.com/rack\"}]}]}"),
  };
  check(gangfit_cluster_update(cluster, &changes));
}

/* One cycle. Predicates are slow, so they run only on the nodes that a plan chose. */
static const gangfit_commit* schedule(gangfit_cluster* cluster, const gangfit_gang* gang) {
  gangfit_session* session = NULL;
  check(gangfit_cluster_open_session(cluster, &session));

  gangfit_string denied[NODES * PODS] = {{0}};
  gangfit_node_mask mask = {.deny = {0, 0}};
  const gangfit_place_options options = {
      .size = sizeof options,
      .strings = strings,
      .masks = GANGFIT_ARRAY(&mask, 1),
      .nodes = GANGFIT_ARRAY(denied, sizeof denied / sizeof *denied)};
  const gangfit_commit* commit = NULL;
  while (commit == NULL) {
    const gangfit_plan* plan = NULL;
    check(gangfit_session_place(session, gang, &options, &plan));
    const char* text = plan->strings.data; /* a plan brings its own table */
    if (plan->verdict != GANGFIT_PLACED) fail(text + plan->message.offset, plan->message.size);

    bool accepted = true;
    for (size_t i = 0; i < plan->pods.count; ++i) {
      const gangfit_placed_pod* pod = gangfit_at(plan->pods, i);
      const char* node = text + pod->node.offset;
      const bool fits = host_accepts(node, pod->node.size);
      printf("train-%d on %.*s: %s\n", pod->index, (int)pod->node.size, node,
             fits ? "accepted" : "refused");
      if (!fits) denied[mask.deny.count++] = add_bytes(node, pod->node.size);
      accepted = accepted && fits;
    }
    if (accepted) {
      /* GANGFIT_ABORTED would mean that another session took the room first. */
      const gangfit_string names[PODS] = {add("train-0"), add("train-1")};
      const gangfit_array pod_names = GANGFIT_ARRAY(names, PODS);
      check(gangfit_cluster_commit(cluster, gang, plan, strings, pod_names, &options, &commit));
    }
    gangfit_plan_free(plan);
  }
  gangfit_session_free(session);
  return commit;
}

/* Prints a string of the commit between two texts. */
static void say(const gangfit_commit* commit, const char* before, gangfit_string string,
                const char* after) {
  printf("%s%.*s%s", before, (int)string.size, commit->strings.data + string.offset, after);
}

/* Stands for the bind. The commit's record of the pod is then reported as it is. */
static void bind_pod(gangfit_cluster* cluster, const gangfit_commit* commit, size_t index) {
  const gangfit_pod* pod = gangfit_at(commit->pods, index);
  say(commit, "bind ", pod->name, " to ");
  say(commit, "", pod->node, "\n");
  const gangfit_changes report = {.size = sizeof report,
                                  .strings = commit->strings,
                                  .pods = {pod, 1, commit->pods.stride},
                                  .amounts = commit->amounts,
                                  .device_uses = commit->device_uses,
                                  .shares = commit->shares,
                                  .values = commit->values};
  check(gangfit_cluster_update(cluster, &report));
}

/* Evicts the victims, and binds the pods that wait for none. */
static void carry_out(gangfit_cluster* cluster, const gangfit_commit* commit) {
  for (size_t i = 0; i < commit->evictions.count; ++i) {
    const gangfit_eviction* victim = gangfit_at(commit->evictions, i);
    say(commit, "evict ", victim->pod, "\n");
  }
  for (size_t i = 0; i < commit->pods.count; ++i) {
    const gangfit_pod* pod = gangfit_at(commit->pods, i);
    const gangfit_range* waits_for = gangfit_at(commit->waits_for, i);
    if (waits_for->count == 0) bind_pod(cluster, commit, i);
    for (size_t j = 0; j < waits_for->count; ++j) {
      const gangfit_string* victim = gangfit_at(commit->values, waits_for->first + j);
      say(commit, "", pod->name, " waits for ");
      say(commit, "", *victim, "\n");
    }
  }
}

/* The victims may take minutes to leave. Their room is kept meanwhile. */
static void after_victims_left(gangfit_cluster* cluster, const gangfit_commit* commit) {
  for (size_t i = 0; i < commit->evictions.count; ++i) {
    const gangfit_eviction* victim = gangfit_at(commit->evictions, i);
    const gangfit_changes gone = {.size = sizeof gone,
                                  .strings = commit->strings,
                                  .removed_pods = GANGFIT_ARRAY(&victim->pod, 1)};
    check(gangfit_cluster_update(cluster, &gone));
    say(commit, "", victim->pod, " has left\n");
  }
  for (size_t i = 0; i < commit->pods.count; ++i) {
    const gangfit_range* waits_for = gangfit_at(commit->waits_for, i);
    if (waits_for->count > 0) bind_pod(cluster, commit, i);
  }
}

int main(void) {
  gangfit_cluster* cluster = NULL;
  check(gangfit_cluster_new(&cluster));
  load_two_racks(cluster);

  const gangfit_amount gpus = {add("nvidia.com/gpu"), 8};
  const gangfit_group root = {
      .name = add("train"), .pods = PODS, .required = add("rack"), .requests = {0, 1}};
  const gangfit_gang gang = {.size = sizeof gang,
                             .strings = strings,
                             .groups = GANGFIT_ARRAY(&root, 1),
                             .amounts = GANGFIT_ARRAY(&gpus, 1),
                             .priority = 1,
                             .flags = GANGFIT_GANG_PREEMPT};
  const gangfit_commit* commit = schedule(cluster, &gang);
  carry_out(cluster, commit);
  after_victims_left(cluster, commit);
  gangfit_commit_free(commit);

  gangfit_cluster_free(cluster);
  return 0;
}
