/* The C ABI of gangfit (C11). The calls mean what their namesakes in include/gangfit/ mean;
 * docs/c.md is the manual.
 *
 * 1. A call that can fail returns NULL, or an error for you to pass to gangfit_error_free(). One
 *    that fails changes nothing and sets its output to NULL or 0. A null handle is an error.
 * 2. Inputs are borrowed for the call only. Each output is yours and names its free function.
 *    Every free function accepts NULL.
 * 3. A batch of changes, a gang, its options and a plan are each one message: a struct with one
 *    string table and arrays of pointer-free records. Records refer to the table by gangfit_string
 *    and to the arrays of the same message by gangfit_range.
 * 4. Zero is the default of every field, so start from {0} and set `size` to sizeof the message.
 * 5. Messages and records grow at their end, and enums grow. `size` and `stride` say how much the
 *    writer knew. Bytes, flags and values that this library does not know must be zero, or the call
 *    is refused: a constraint is never dropped. Read output arrays through gangfit_at().
 * 6. The library has no global state, starts no thread, prints nothing and never calls back. */
#ifndef GANGFIT_H_
#define GANGFIT_H_

/* NOLINTBEGIN(modernize-*, performance-enum-size): this is C */

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Rises with each addition. A library serves programs built for its own version or a lower one. */
#define GANGFIT_ABI_VERSION 5
uint32_t gangfit_abi_version(void);

/* ---- Errors ---- */

enum {
  GANGFIT_INVALID_ARGUMENT = 1,    /* malformed input, or input past a limit */
  GANGFIT_FAILED_PRECONDITION = 2, /* the plan does not pass in this session */
  GANGFIT_ABORTED = 3,             /* the cluster has moved on: plan again in a new session */
  GANGFIT_RESOURCE_EXHAUSTED = 4,  /* out of memory: free the handle, it may fail from now on */
  GANGFIT_INTERNAL = 5             /* a bug in gangfit */
};

typedef struct gangfit_error {
  uint32_t code;
  const char* message; /* NUL-terminated, for a person; its wording may change */
} gangfit_error;

void gangfit_error_free(const gangfit_error* error);

/* ---- What messages are made of. These four never grow. ---- */

/* `size` bytes, with no terminator. */
typedef struct gangfit_text {
  const char* data;
  size_t size;
} gangfit_text;

/* `count` records that lie `stride` bytes apart. */
typedef struct gangfit_array {
  const void* data;
  size_t count;
  size_t stride;
} gangfit_array;

/* Bytes of the message's string table, valid as UTF-8. Strings may overlap. */
typedef struct gangfit_string {
  uint32_t offset;
  uint32_t size;
} gangfit_string;

/* Consecutive records of one of the message's arrays. Ranges may overlap. */
typedef struct gangfit_range {
  uint32_t first;
  uint32_t count;
} gangfit_range;

/* Initialises a gangfit_array with the first `count` of `records`. */
#define GANGFIT_ARRAY(records, count) \
  { (records), (count), sizeof *(records) }

/* The record at `index`, which must be below `array.count`. */
static inline const void* gangfit_at(gangfit_array array, size_t index) {
  return (const char*)array.data + index * array.stride;
}

/* A key twice in one range is refused. */
typedef struct gangfit_label {
  gangfit_string key;
  gangfit_string value;
} gangfit_label;

/* "cpu" is in thousandths, all else in whole units. A resource twice in one range is refused. */
typedef struct gangfit_amount {
  gangfit_string resource;
  int64_t value;
} gangfit_amount;

/* ---- Changes to a cluster: include/gangfit/changes.h ---- */

enum {
  GANGFIT_EFFECT_DEFAULT = 0, /* on a taint NoSchedule, on a toleration every effect */
  GANGFIT_EFFECT_NO_SCHEDULE = 1,
  GANGFIT_EFFECT_PREFER_NO_SCHEDULE = 2,
  GANGFIT_EFFECT_NO_EXECUTE = 3
};

typedef struct gangfit_taint {
  gangfit_string key;
  gangfit_string value;
  uint32_t effect; /* GANGFIT_EFFECT_* */
} gangfit_taint;

enum { GANGFIT_DEVICE_UNHEALTHY = 1, GANGFIT_DEVICE_REMOTE = 2 };

typedef struct gangfit_device {
  gangfit_string id; /* unique on its node */
  gangfit_string resource;
  gangfit_string domain; /* its local domain, if any */
  gangfit_range fabrics;
  uint32_t flags; /* GANGFIT_DEVICE_* */
  int32_t slots;  /* 0 means 10 */
  int64_t memory;
  gangfit_string model;
  gangfit_string partitions;
  gangfit_string templates;
  gangfit_range attributes; /* in `labels`: claims get only the devices that have some */
  gangfit_range taints;
  gangfit_range consumes; /* in `amounts`: of its node's counters */
} gangfit_device;

/* How close two devices of one node are, by their ids. Higher is closer. */
typedef struct gangfit_device_link {
  gangfit_string a;
  gangfit_string b;
  int32_t score;
} gangfit_device_link;

/* A field without its flag must be 0. */
enum { GANGFIT_USE_HAS_START = 1 };
enum { GANGFIT_SHARE_HAS_MEMORY = 1, GANGFIT_SHARE_HAS_MEMORY_PERCENT = 2 };

/* A device that a pod has, whole or in part. */
typedef struct gangfit_device_use {
  gangfit_string id;
  gangfit_string template_name;
  int32_t start;
  uint32_t flags;              /* GANGFIT_USE_* */
  gangfit_string request;      /* the name of the claim's request that it serves, if any */
  gangfit_string shared_claim; /* that claim's `sharedAs` */
} gangfit_device_use;

/* One container's part of some devices: include/gangfit/sharing.h */
typedef struct gangfit_share {
  gangfit_string resource;
  gangfit_string profile;
  int64_t memory;
  int32_t memory_percent;
  int32_t count; /* 0 means 1 */
  int32_t cores;
  uint32_t flags;       /* GANGFIT_SHARE_* */
  gangfit_range models; /* this and the next three lie in `values` */
  gangfit_range deny_models;
  gangfit_range ids;
  gangfit_range deny_ids;
} gangfit_share;

enum {
  GANGFIT_TRUST_EXACT = 0,
  GANGFIT_TRUST_UNENFORCED = 1,
  GANGFIT_TRUST_STALE = 2,
  GANGFIT_TRUST_NOT_READY = 3
};

/* A resource twice in one range is refused. */
typedef struct gangfit_device_trust {
  gangfit_string resource;
  uint32_t trust; /* GANGFIT_TRUST_* */
} gangfit_device_trust;

enum { GANGFIT_NODE_UNSCHEDULABLE = 1 };

typedef struct gangfit_node {
  gangfit_string name;
  gangfit_range labels;
  gangfit_range allocatable; /* in `amounts` */
  gangfit_range used;        /* in `amounts`: taken by pods that are not reported one by one */
  gangfit_range taints;
  uint32_t flags; /* GANGFIT_NODE_* */
  gangfit_range devices;
  gangfit_range links;
  gangfit_range device_trust;
  gangfit_string uid;
  gangfit_string resource_version;
  gangfit_string pool;
  gangfit_range counters; /* in `amounts`: what its devices consume, all in whole units */
} gangfit_node;

enum { GANGFIT_POD_RUNNING = 0, GANGFIT_POD_RELEASING = 1, GANGFIT_POD_DONE = 2 };

/* An eviction cost without its flag must be 0, and means 1. */
enum {
  GANGFIT_POD_NOT_PREEMPTIBLE = 1,
  GANGFIT_POD_HAS_EVICTION_COST = 2,
  GANGFIT_POD_GUEST = 4,
  GANGFIT_POD_PERMANENT = 8,
  GANGFIT_POD_RESERVED = 16
};

typedef struct gangfit_pod {
  gangfit_string name;
  gangfit_string node;
  gangfit_range requests; /* in `amounts` */
  gangfit_string gang;    /* with `group` and `index`: which member it is, if any */
  gangfit_string group;
  int32_t index;
  uint32_t state;        /* GANGFIT_POD_* */
  gangfit_range devices; /* in `device_uses` */
  gangfit_range shares;
  int64_t started;
  gangfit_string queue;
  gangfit_string pool;
  int32_t priority;
  int32_t eviction_cost;
  uint64_t flags; /* GANGFIT_POD_NOT_PREEMPTIBLE and the rest of its enum */
} gangfit_pod;

enum { GANGFIT_HOLD_CLOSED = 1 };

/* Nodes that are kept for one gang. */
typedef struct gangfit_hold {
  gangfit_string gang;
  gangfit_range nodes; /* in `values` */
  int64_t until_ns;    /* since 1970 */
  int32_t priority;
  uint32_t flags; /* GANGFIT_HOLD_* */
  gangfit_string pool;
} gangfit_hold;

/* Limits how many of some pods may be evicted. */
typedef struct gangfit_disruption_budget {
  gangfit_string name;
  gangfit_range pods; /* in `values` */
  int64_t allowed;
} gangfit_disruption_budget;

/* Removals go first. A node, pod, gang, hold or budget replaces the one of its name. */
typedef struct gangfit_changes {
  size_t size;
  gangfit_text strings;
  gangfit_array nodes;         /* of gangfit_node */
  gangfit_array pods;          /* of gangfit_pod */
  gangfit_array removed_nodes; /* of gangfit_string */
  gangfit_array removed_pods;  /* of gangfit_string */
  gangfit_array labels;        /* of gangfit_label */
  gangfit_array amounts;       /* of gangfit_amount */
  gangfit_array taints;        /* of gangfit_taint */
  /* Unless empty, a scenario document with only `format` and `topologies`, which replace all. */
  gangfit_string topologies_json;
  gangfit_array devices;               /* of gangfit_device */
  gangfit_array fabrics;               /* of gangfit_string */
  gangfit_array links;                 /* of gangfit_device_link */
  gangfit_array device_uses;           /* of gangfit_device_use */
  gangfit_array device_trust;          /* of gangfit_device_trust */
  gangfit_string device_settings_json; /* unless empty; docs/c.md has its keys */
  int64_t now_ns;                      /* since 1970; 0 leaves the cluster's clock as it is */
  gangfit_array shares;                /* of gangfit_share */
  gangfit_array values;                /* of gangfit_string */
  /* Unless empty, a scenario document with only `format`, `partitionTables`, `templateTables` and
   * `mix`. */
  gangfit_string sharing_json;
  gangfit_array gangs; /* of gangfit_range: a running gang's part of `groups`, as in gangfit_gang */
  gangfit_array groups; /* of gangfit_group, of which only what Changes::gangs keeps is read */
  gangfit_array removed_gangs; /* of gangfit_string */
  gangfit_array holds;         /* of gangfit_hold */
  gangfit_array removed_holds; /* of gangfit_string: their gangs */

  gangfit_array disruption_budgets;         /* of gangfit_disruption_budget */
  gangfit_array removed_disruption_budgets; /* of gangfit_string */
  /* Unless empty, a scenario document with only `format`, `pools`, `queues` and `fairShare`. */
  gangfit_string pool_setup_json;
} gangfit_changes;

/* ---- A gang: include/gangfit/gang.h ---- */

enum { GANGFIT_TOLERATION_EQUAL = 0, GANGFIT_TOLERATION_EXISTS = 1 };

typedef struct gangfit_toleration {
  gangfit_string key;
  gangfit_string value;
  uint32_t op;     /* GANGFIT_TOLERATION_* */
  uint32_t effect; /* GANGFIT_EFFECT_* */
} gangfit_toleration;

enum {
  GANGFIT_LABEL_IN = 0,
  GANGFIT_LABEL_NOT_IN = 1,
  GANGFIT_LABEL_EXISTS = 2,
  GANGFIT_LABEL_DOES_NOT_EXIST = 3,
  GANGFIT_LABEL_GT = 4,
  GANGFIT_LABEL_LT = 5
};

typedef struct gangfit_label_requirement {
  gangfit_string key;
  gangfit_range values;
  uint32_t op; /* GANGFIT_LABEL_* */
} gangfit_label_requirement;

/* Matches if all its requirements do. An empty term matches no node. */
typedef struct gangfit_affinity_term {
  gangfit_range requirements;
} gangfit_affinity_term;

/* All zero is no rule. With a level, a `max` of 0 means 1. Never grows. */
typedef struct gangfit_spread {
  gangfit_string level;
  int64_t max;
} gangfit_spread;

enum { GANGFIT_RULE_NONE = 0, GANGFIT_RULE_PREFERRED = 1, GANGFIT_RULE_REQUIRED = 2 };

enum { GANGFIT_MOVES_NEVER = 0, GANGFIT_MOVES_WHOLE = 1, GANGFIT_MOVES_SINGLY = 2 };

/* A minimum without its flag must be 0, and means all. */
enum {
  GANGFIT_GROUP_HAS_MIN_REPLICAS = 1,
  GANGFIT_GROUP_HAS_MIN_PODS = 2,
  GANGFIT_GROUP_HAS_MIN_GROUPS = 4
};

typedef struct gangfit_group {
  gangfit_string name;
  uint32_t parent;  /* the index of an earlier group; 0 on the root itself */
  uint32_t flags;   /* GANGFIT_GROUP_* */
  int64_t replicas; /* 0 means 1 */
  int64_t min_replicas;
  int64_t pods;
  int64_t min_pods;
  int64_t min_groups;
  gangfit_string topology;
  gangfit_string required;
  gangfit_string preferred;
  gangfit_spread spread_pods;
  gangfit_spread spread_replicas;
  gangfit_range requests;      /* in `amounts` */
  gangfit_range node_selector; /* in `labels` */
  gangfit_range node_affinity; /* in `terms` */
  gangfit_range tolerations;
  uint32_t device_domain;         /* GANGFIT_RULE_* */
  uint32_t fabric;                /* GANGFIT_RULE_* */
  gangfit_range device_resources; /* in `values` */
  gangfit_range shares;
  gangfit_string exclusive_level; /* with the next two: all empty is no rule */
  gangfit_string exclusive_key;
  gangfit_string exclusive_owner;
  gangfit_string together_level; /* with the next: both empty is no rule */
  gangfit_string together_key;
  int64_t max_replicas;
  int64_t max_pods;
  int64_t spares;
  /* Unless empty, the list that a scenario has under `claims`; docs/claims.md has its keys. */
  gangfit_string claims_json;
  uint64_t moves; /* GANGFIT_MOVES_* */
} gangfit_group;

typedef struct gangfit_fallback {
  gangfit_range tolerations;
  int32_t priority;
} gangfit_fallback;

enum { GANGFIT_GANG_PREEMPT = 1, GANGFIT_GANG_NOT_PREEMPTIBLE = 2, GANGFIT_GANG_REPAIR = 4 };

typedef struct gangfit_gang {
  size_t size;
  gangfit_text strings;
  gangfit_array groups;       /* of gangfit_group: the root first, siblings in their order */
  gangfit_array amounts;      /* of gangfit_amount */
  gangfit_array labels;       /* of gangfit_label */
  gangfit_array terms;        /* of gangfit_affinity_term */
  gangfit_array requirements; /* of gangfit_label_requirement */
  gangfit_array values;       /* of gangfit_string */
  gangfit_array tolerations;  /* of gangfit_toleration */
  int32_t priority;
  uint32_t flags;       /* GANGFIT_GANG_* */
  gangfit_array shares; /* of gangfit_share */
  gangfit_string queue;
  gangfit_range pools;   /* in `values` */
  gangfit_array away;    /* of gangfit_fallback */
  int64_t hold_until_ns; /* since 1970; 0 is none */
  int64_t wait_until_ns; /* with the next: both 0 is no wait */
  double wait_score;
} gangfit_gang;

/* ---- The options of one placement: include/gangfit/gang.h ---- */

/* A flag that ends a search early. It stays set, and must outlive the calls that use it. */
typedef struct gangfit_cancel gangfit_cancel;

const gangfit_error* gangfit_cancel_new(gangfit_cancel** cancel);
/* Call it from any thread. Does nothing with NULL. */
void gangfit_cancel_set(gangfit_cancel* cancel);
void gangfit_cancel_free(gangfit_cancel* cancel);

/* With it, every node outside `allow` is denied. Without it, `allow` must be empty. */
enum { GANGFIT_MASK_HAS_ALLOW = 1 };

typedef struct gangfit_node_mask {
  gangfit_string group; /* as in "decode/worker"; empty for the whole gang */
  gangfit_range deny;   /* in `nodes` */
  gangfit_range allow;  /* in `nodes` */
  uint32_t flags;       /* GANGFIT_MASK_* */
  gangfit_string rule;  /* what it stands for, which a refusal names; may be empty */
  /* In `nodes`: the names of pods that close their domains for as long as they are there. */
  gangfit_range avoid;
  gangfit_string topology; /* of `level`; empty for the cluster's first */
  gangfit_string level;    /* of those domains; empty for the node */
} gangfit_node_mask;

/* A cost without its flag must be 0, and means 1. */
enum { GANGFIT_CANDIDATE_HAS_COST = 1 };

typedef struct gangfit_candidate {
  gangfit_string pod;
  int32_t rank;
  int32_t cost;
  uint32_t flags; /* GANGFIT_CANDIDATE_* */
} gangfit_candidate;

/* With the second, the gang may evict just `candidates`. Without it, they must be empty. */
enum { GANGFIT_OPTIONS_USE_RELEASING = 1, GANGFIT_OPTIONS_HAS_CANDIDATES = 2 };

enum {
  GANGFIT_POLICY_LEAST_FRAGMENTATION = 0,
  GANGFIT_POLICY_BINPACK = 1,
  GANGFIT_POLICY_SPREAD = 2
};

typedef struct gangfit_place_options {
  size_t size;
  gangfit_text strings;
  gangfit_array masks;          /* of gangfit_node_mask */
  gangfit_array nodes;          /* of gangfit_string */
  const gangfit_cancel* cancel; /* may be NULL */
  gangfit_range hints;          /* in `nodes` */
  int64_t budget;               /* in the units of a plan's `work`; 0 picks a default */
  int64_t timeout_ns;           /* from the start of the call; 0 is none, below 0 has passed */
  uint64_t flags;               /* GANGFIT_OPTIONS_* */
  uint64_t share_policy;        /* GANGFIT_POLICY_* */
  gangfit_array candidates;     /* of gangfit_candidate */
} gangfit_place_options;

/* ---- A plan: include/gangfit/plan.h ---- */

enum { GANGFIT_UNDECIDED = 0, GANGFIT_PLACED = 1, GANGFIT_INFEASIBLE = 2, GANGFIT_WAITING = 3 };

enum { GANGFIT_PLAN_OPTIMAL = 1, GANGFIT_PLAN_GUEST = 2 };

typedef struct gangfit_placed_pod {
  gangfit_string group;
  gangfit_string node;
  int32_t index;
  gangfit_range devices; /* in `device_uses` */
} gangfit_placed_pod;

typedef struct gangfit_eviction {
  gangfit_string pod;
  gangfit_string node;
  gangfit_string reason; /* as in "LowerPriority", which is the default; read only by a commit */
} gangfit_eviction;

/* The calls that take a plan accept one from gangfit_session_place(), or one that you build. */
typedef struct gangfit_plan {
  size_t size;
  gangfit_text strings;
  gangfit_array pods; /* of gangfit_placed_pod */
  gangfit_array cost; /* of int64_t, by level */
  gangfit_string gang;
  uint32_t verdict; /* GANGFIT_PLACED or another of its enum */
  uint32_t flags;   /* GANGFIT_PLAN_* */
  int64_t lacking;
  int64_t work;
  double score;
  /* Empty when placed, and never read by the library. */
  gangfit_string reason;           /* as in "NoDomainFits" */
  gangfit_string message;          /* one sentence for a person */
  gangfit_string explanation_json; /* the plan as `gangfit plan --json` has it, with `blocker` */

  gangfit_array device_uses; /* of gangfit_device_use */
  gangfit_array evictions;   /* of gangfit_eviction */
  gangfit_array holds;       /* of gangfit_hold: none or one */
  gangfit_array values;      /* of gangfit_string */
} gangfit_plan;

/* Only for plans that the library made. */
void gangfit_plan_free(const gangfit_plan* plan);

/* Frees the NUL-terminated JSON that a call gave out. */
void gangfit_json_free(const char* json);

/* ---- What a host has to do after a commit: include/gangfit/commit.h ---- */

/* One gang's part of a commit. */
typedef struct gangfit_commitment {
  gangfit_string gang;
  uint64_t reservation;    /* 0 if the plan has no pods */
  gangfit_range pods;      /* in `pods` and in `waits_for` */
  gangfit_range evictions; /* the pods that the host must now evict */
} gangfit_commitment;

/* Each of `pods` is as it is to be reported once it is bound. To report some, put them in a
 * gangfit_changes with this message's `strings` and its last four arrays. */
typedef struct gangfit_commit {
  size_t size;
  gangfit_text strings;
  gangfit_array commitments; /* of gangfit_commitment */
  gangfit_array pods;        /* of gangfit_pod */
  /* Of gangfit_range in `values`, one for each pod: the pods that must leave before it is bound. */
  gangfit_array waits_for;
  gangfit_array evictions;   /* of gangfit_eviction */
  gangfit_array amounts;     /* of gangfit_amount */
  gangfit_array device_uses; /* of gangfit_device_use */
  gangfit_array shares;      /* of gangfit_share */
  gangfit_array values;      /* of gangfit_string */
} gangfit_commit;

void gangfit_commit_free(const gangfit_commit* commit);

/* Gives the pod to report for the one at `index` in the plan, as the only pod of a message with no
 * commitments. It commits nothing. `pool` and `priority` are those of a gangfit_pool_plan, or else
 * empty and the gang's own. Pass `*report` to gangfit_commit_free(). */
const gangfit_error* gangfit_pod_to_report(const gangfit_gang* gang, const gangfit_plan* plan,
                                           gangfit_text pool, int32_t priority, size_t index,
                                           gangfit_text name, const gangfit_commit** report);

/* ---- Others' formats: include/gangfit/links.h, inventory.h and wire.h ---- */

enum {
  /* The pod annotation volcano.sh/device-topology, as
   * {"requirements": [{"resource": name, "rule": "required"}, ...], "fabric": "preferred"}. */
  GANGFIT_TEXT_DEVICE_POLICY = 1,

  /* These take and give JSON objects, with devices and shares as in a scenario. Each input also has
   * a "format" of docs/wire.md. A node is {"annotations", "capacity"}, and a pod is
   * {"annotations", "limits", "initLimits"}, with a map of amounts for each container. */

  /* Parsed: {"node"} gives {"registered"}, a list of devices. Written: {"registered"} gives a node.
   */
  GANGFIT_TEXT_REGISTRATION = 2,
  /* Parsed: {"pod", "models"} gives {"shares"}. */
  GANGFIT_TEXT_REQUEST = 3,
  /* Parsed: {"pod"} gives {"shares", "devices"}.
   * Written: {"pod", "devices", "nodeName", "registered", "timeNs"} gives {"annotations"}. */
  GANGFIT_TEXT_ALLOCATION = 4
};

/* Reads and checks a text of one GANGFIT_TEXT_* format. Pass `*json` to gangfit_json_free(). */
const gangfit_error* gangfit_parse(uint32_t format, gangfit_text text, const char** json);
/* The reverse, for the formats that are written. Pass `*json` to gangfit_json_free(). */
const gangfit_error* gangfit_write(uint32_t format, gangfit_text text, const char** json);

/* Reads the output of `nvidia-smi topo -m` as {"links": [{"a": id, "b": id, "score": n}, ...]}.
 * `ids` has a gangfit_string in `strings` for each GPU, from GPU0 on. Pass `*json` to
 * gangfit_json_free(). */
const gangfit_error* gangfit_parse_link_matrix(gangfit_text matrix, gangfit_text strings,
                                               gangfit_array ids, const char** json);

/* ---- The live state: include/gangfit/cluster.h. Use it from any thread. ---- */

typedef struct gangfit_cluster gangfit_cluster;

const gangfit_error* gangfit_cluster_new(gangfit_cluster** cluster);
/* No call on it may be under way. Its sessions stay usable. */
void gangfit_cluster_free(gangfit_cluster* cluster);

/* Applies the whole batch or none of it. Open sessions do not see it. */
const gangfit_error* gangfit_cluster_update(gangfit_cluster* cluster,
                                            const gangfit_changes* changes);

/* All that one provider knows of one node. */
typedef struct gangfit_inventory_update {
  size_t size;
  gangfit_text strings;
  gangfit_string provider;
  gangfit_string node;
  gangfit_string uid; /* with `resource_version`: of the node that the facts came with */
  gangfit_string resource_version;
  gangfit_string
      document; /* as in the annotation topology.volcano.sh/device-inventory; empty clears */
} gangfit_inventory_update;

/* Replaces or clears those facts. If it fails, the last valid ones stay. */
const gangfit_error* gangfit_cluster_publish(gangfit_cluster* cluster,
                                             const gangfit_inventory_update* inventory);

/* Makes a plan of any verdict take effect, whole or not at all: GANGFIT_ABORTED. It reserves the
 * plan's pods, marks its victims and sets the gang's hold. `pod_names` has a gangfit_string in
 * `strings` for each pod of the plan, in order. A pod reported under such a name takes the place of
 * its reservation; removing the name releases it. `options` are those of the placement, and may be
 * NULL. `*commit` has one commitment; pass it to gangfit_commit_free(). */
const gangfit_error* gangfit_cluster_commit(gangfit_cluster* cluster, const gangfit_gang* gang,
                                            const gangfit_plan* plan, gangfit_text strings,
                                            gangfit_array pod_names,
                                            const gangfit_place_options* options,
                                            const gangfit_commit** commit);

/* As gangfit_cluster_commit() of a placed plan, for a host that evicts and waits by itself. It
 * marks no victim. `options` and `reservation` may be NULL. */
const gangfit_error* gangfit_cluster_reserve(gangfit_cluster* cluster, const gangfit_gang* gang,
                                             const gangfit_plan* plan, gangfit_text strings,
                                             gangfit_array pod_names,
                                             const gangfit_place_options* options,
                                             uint64_t* reservation);

enum {
  GANGFIT_STEP_COMMIT = 1,
  GANGFIT_STEP_CONFIRM = 2,
  GANGFIT_STEP_RELEASE = 3,
  GANGFIT_STEP_FREED = 4,
  GANGFIT_STEP_DOUBT = 5,
  GANGFIT_STEP_RENEW = 6
};

/* Takes one GANGFIT_STEP_* for the named pods of a reservation, or with none for all of them. */
const gangfit_error* gangfit_cluster_advance(gangfit_cluster* cluster, uint64_t reservation,
                                             uint32_t step, gangfit_text strings,
                                             gangfit_array pod_names);

/* Takes the word of the backend that enforces a provider's ids, as
 * {"provider": name, "observed": [{"pod", "node", "devices": [{"id"}], "state"}, ...]}. */
const gangfit_error* gangfit_cluster_reconcile(gangfit_cluster* cluster, gangfit_text json);

/* The providers and the ledger, as one object. Pass `*json` to gangfit_json_free(). */
const gangfit_error* gangfit_cluster_devices(const gangfit_cluster* cluster, const char** json);

/* Counters, reservations, holds and known gangs, as one object. Pass `*json` to
 * gangfit_json_free(). */
const gangfit_error* gangfit_cluster_stats(const gangfit_cluster* cluster, const char** json);

/* ---- One cycle's private view: include/gangfit/session.h. One thread at a time. ---- */

typedef struct gangfit_session gangfit_session;

const gangfit_error* gangfit_cluster_open_session(gangfit_cluster* cluster,
                                                  gangfit_session** session);
/* Hands its indexes on to a later session. */
void gangfit_session_free(gangfit_session* session);

/* Chooses nodes for the pods that the gang lacks, and changes nothing. A gang that does not fit is
 * a verdict, not an error. `options` may be NULL. Pass `*plan` to gangfit_plan_free(); it may
 * outlive the session. */
const gangfit_error* gangfit_session_place(gangfit_session* session, const gangfit_gang* gang,
                                           const gangfit_place_options* options,
                                           const gangfit_plan** plan);

/* Removes the plan's victims and makes its pods running members of the gang, in this session only.
 */
const gangfit_error* gangfit_session_apply(gangfit_session* session, const gangfit_gang* gang,
                                           const gangfit_plan* plan);

/* Takes back all that gangfit_session_apply() placed for the gang of this name. */
const gangfit_error* gangfit_session_release(gangfit_session* session, gangfit_text gang);

/* Adds, replaces and removes pods, gangs, holds and disruption budgets, in this session only.
 * Other changes are refused. */
const gangfit_error* gangfit_session_update(gangfit_session* session,
                                            const gangfit_changes* changes);

/* A rollback undoes every apply, release and update since the checkpoint. That checkpoint stays
 * valid; later ones do not. */
const gangfit_error* gangfit_session_checkpoint(gangfit_session* session, uint64_t* checkpoint);
const gangfit_error* gangfit_session_rollback(gangfit_session* session, uint64_t checkpoint);

/* Verifies a plan against every hard rule; GANGFIT_FAILED_PRECONDITION names the broken one.
 * `options` may be NULL. */
const gangfit_error* gangfit_session_check(gangfit_session* session, const gangfit_gang* gang,
                                           const gangfit_plan* plan,
                                           const gangfit_place_options* options);

/* A scenario file on which `gangfit plan` gives what gangfit_session_place() gives here. `options`
 * may be NULL. Pass `*json` to gangfit_json_free(). */
const gangfit_error* gangfit_session_dump(gangfit_session* session, const gangfit_gang* gang,
                                          const gangfit_place_options* options, const char** json);

/* ---- For an operator: include/gangfit/advice.h. `options` may be NULL. Pass `*json` to
 * gangfit_json_free(). ---- */

/* The gang's plan with its `nearMisses` and `remedies`, as `gangfit explain --json` has it. */
const gangfit_error* gangfit_session_explain(gangfit_session* session, const gangfit_gang* gang,
                                             const gangfit_place_options* options,
                                             const char** json);

/* The room for its pods and for gangs like it, as `gangfit capacity --json` has it. */
const gangfit_error* gangfit_session_measure(gangfit_session* session, const gangfit_gang* gang,
                                             const gangfit_place_options* options,
                                             const char** json);

/* ---- Pools and queues: include/gangfit/pools.h. `setup` is a scenario document with only
 * `format`, `pools`, `queues` and `fairShare`. ---- */

/* Never grows. */
typedef struct gangfit_gang_request {
  const gangfit_gang* gang;
  const gangfit_place_options* options; /* may be NULL */
} gangfit_gang_request;

enum { GANGFIT_POOL_PLAN_NEEDS_RELEASING = 1 };

/* What a gang gets in one pool. Its strings and ranges lie in `plan`. */
typedef struct gangfit_pool_plan {
  const gangfit_plan* plan;
  gangfit_array earlier_holds; /* of gangfit_hold: none, or the gang's when the round began */
  gangfit_string pool;         /* empty if the gang gets no pod */
  int32_t priority;
  uint32_t flags; /* GANGFIT_POOL_PLAN_* */
  int64_t borrowed;
} gangfit_pool_plan;

/* An object that a round could not use as it is. */
typedef struct gangfit_round_fault {
  gangfit_string kind; /* "gang", "pod" or "node" */
  gangfit_string name;
  gangfit_string message; /* one sentence for a person */
} gangfit_round_fault;

typedef struct gangfit_round {
  size_t size;
  gangfit_text strings;
  gangfit_array plans;       /* of gangfit_pool_plan */
  gangfit_array faults;      /* of gangfit_round_fault */
  gangfit_string usage_json; /* an object with the `pools` of `gangfit round --json` */
} gangfit_round;

/* Frees its plans too. */
void gangfit_round_free(const gangfit_round* round);

/* One scheduling round over `requests`, an array of gangfit_gang_request. It changes nothing. A
 * gang or options that are malformed are among the faults, and the round goes on. Pass `*round` to
 * gangfit_round_free(); it may outlive the session. */
const gangfit_error* gangfit_session_plan_round(gangfit_session* session, gangfit_text setup,
                                                gangfit_array requests,
                                                const gangfit_round** round);

/* The same round, as `gangfit round --json` prints it. Pass `*json` to gangfit_json_free(). */
const gangfit_error* gangfit_session_run_round(gangfit_session* session, gangfit_text setup,
                                               gangfit_array requests, const char** json);

/* A scenario file on which `gangfit round` gives that round. Pass `*json` to gangfit_json_free().
 */
const gangfit_error* gangfit_session_dump_round(gangfit_session* session, gangfit_text setup,
                                                gangfit_array requests, const char** json);

/* The name of a round's new pod. Those of one gang come in the order of its plan. */
typedef struct gangfit_pod_name {
  gangfit_string gang;
  gangfit_string name;
} gangfit_pod_name;

/* Commits all the `plans` of a round, or none: GANGFIT_ABORTED. `setup` and `requests` are those
 * that it was planned with. `pod_names` has a gangfit_pod_name in `strings` for each new pod.
 * `*commit` has a commitment for each gang that got pods; pass it to gangfit_commit_free(). */
const gangfit_error* gangfit_cluster_commit_round(gangfit_cluster* cluster, gangfit_text setup,
                                                  gangfit_array requests, gangfit_array plans,
                                                  gangfit_text strings, gangfit_array pod_names,
                                                  const gangfit_commit** commit);

/* Whether the gang could ever run in each pool, as a list like a round's `gangs`. `options` may be
 * NULL. Pass `*json` to gangfit_json_free(). */
const gangfit_error* gangfit_session_admit(gangfit_session* session, gangfit_text setup,
                                           const gangfit_gang* gang,
                                           const gangfit_place_options* options, const char** json);

/* ---- Move plans: include/gangfit/moves.h. `requests` is an array of gangfit_gang_request, with
 * the running gangs that may move and that of `fit`. A running gang whose messages are malformed
 * does not move. ---- */

/* A `max_cost` without its flag must be 0, and means no limit. */
enum { GANGFIT_GOAL_HAS_MAX_COST = 1 };

/* Set exactly one of `empty`, `fit` and the `free_` fields. */
typedef struct gangfit_move_goal {
  size_t size;
  gangfit_text strings;
  gangfit_array empty; /* of gangfit_string: nodes */
  gangfit_string fit;  /* a gang of `requests` */
  gangfit_string free_level;
  gangfit_string free_resource;
  int64_t free_count; /* with a level, 0 means 1 */
  int64_t max_cost;
  uint64_t flags; /* GANGFIT_GOAL_* */
} gangfit_move_goal;

/* These bound the whole search, in place of their namesakes in each request's options. */
typedef struct gangfit_move_options {
  size_t size;
  const gangfit_cancel* cancel; /* may be NULL */
  int64_t budget;               /* in the units of a plan's `work`; 0 picks a default */
  int64_t timeout_ns;           /* from the start of the call; 0 is none, below 0 has passed */
} gangfit_move_options;

typedef struct gangfit_moved_pod {
  gangfit_string pod;
  gangfit_string from;
  gangfit_string to;
  gangfit_range devices; /* in `device_uses`: those on `to` */
} gangfit_moved_pod;

/* Takes one unit off its nodes, and then places all its pods again. */
typedef struct gangfit_move_step {
  gangfit_string gang;
  gangfit_range pods;
} gangfit_move_step;

enum { GANGFIT_MOVE_UNDECIDED = 0, GANGFIT_MOVE_PLANNED = 1, GANGFIT_MOVE_INFEASIBLE = 2 };

/* gangfit_session_check_moves() accepts one from the library, or one that you build. */
typedef struct gangfit_move_plan {
  size_t size;
  gangfit_text strings;
  gangfit_array steps;        /* of gangfit_move_step, in their order */
  gangfit_array pods;         /* of gangfit_moved_pod */
  gangfit_array device_uses;  /* of gangfit_device_use */
  const gangfit_plan* fitted; /* that of the gang of `fit`, after the last step; or NULL */
  uint32_t verdict;           /* GANGFIT_MOVE_* */
  uint32_t flags;             /* GANGFIT_PLAN_OPTIMAL or 0 */
  int64_t cost;
  int64_t work;
  /* Empty when planned, and never read by the library. */
  gangfit_string reason;  /* as in "NoRoom" */
  gangfit_string message; /* names what cannot move and why, for a person */
} gangfit_move_plan;

/* Only for plans that the library made. Frees `fitted` too. */
void gangfit_move_plan_free(const gangfit_move_plan* plan);

/* Finds the cheapest steps that reach the goal, and changes nothing. A goal that is out of reach is
 * a verdict, not an error. `options` may be NULL. Pass `*plan` to gangfit_move_plan_free(); it may
 * outlive the session. */
const gangfit_error* gangfit_session_plan_moves(gangfit_session* session,
                                                const gangfit_move_goal* goal,
                                                gangfit_array requests,
                                                const gangfit_move_options* options,
                                                const gangfit_move_plan** plan);

/* Verifies each step in its turn, and then the goal and the cost; GANGFIT_FAILED_PRECONDITION names
 * the step and the broken rule. */
const gangfit_error* gangfit_session_check_moves(gangfit_session* session,
                                                 const gangfit_move_goal* goal,
                                                 gangfit_array requests,
                                                 const gangfit_move_plan* plan);

/* A scenario file on which `gangfit move` gives what gangfit_session_plan_moves() gives here.
 * `options` may be NULL. Pass `*json` to gangfit_json_free(). */
const gangfit_error* gangfit_session_dump_moves(gangfit_session* session,
                                                const gangfit_move_goal* goal,
                                                gangfit_array requests,
                                                const gangfit_move_options* options,
                                                const char** json);

/* As gangfit_session_explain(), with one more remedy: to move gangs of `running`, an array of
 * gangfit_gang_request. `options` may be NULL. Pass `*json` to gangfit_json_free(). */
const gangfit_error* gangfit_session_explain_with_moves(gangfit_session* session,
                                                        const gangfit_gang* gang,
                                                        const gangfit_place_options* options,
                                                        gangfit_array running, const char** json);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*, performance-enum-size) */

#endif /* GANGFIT_H_ */
