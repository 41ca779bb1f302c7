// Pools that lend idle nodes, queues that share them, and one scheduling round over both.
// docs/pools.md has the rules.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gangfit/model.h"
#include "gangfit/plan.h"

namespace gangfit {

// A set of nodes that is scheduled on its own, and may borrow idle nodes of other pools. It may
// have no nodes of its own.
struct Pool {
  std::string name;
  std::vector<std::string> away_pools;  // its lenders, which are listed before it
  bool operator==(const Pool&) const = default;
};

// A tenant that shares each pool with the other queues, by weight.
struct Queue {
  std::string name;
  double weight = 1;                     // positive
  std::map<std::string, double> limits;  // by resource: the fraction of a pool's size it may use
  bool operator==(const Queue&) const = default;
};

// How the use of queues is measured and protected.
struct FairShare {
  // What a queue runs within this much of its share is safe from queues of equal priority.
  double protected_fraction = 1;
  // Multipliers of cost. One that is not listed is 1, but that of "pods" is 0.
  std::map<std::string, double> resources;
  bool operator==(const FairShare&) const = default;
};

// The pools and queues of a round. An empty list stands for one pool, or one queue, named
// "default".
struct PoolSetup {
  std::vector<Pool> pools;  // in the order in which they are scheduled
  std::vector<Queue> queues;
  FairShare fair_share;
  bool operator==(const PoolSetup&) const = default;
};

// What a gang gets in one pool.
struct PoolPlan {
  Plan plan;
  std::string pool;           // in a round, empty if the gang gets no pod
  std::int32_t priority = 0;  // that its pods run at: its own, or a fallback's
  std::int64_t borrowed = 0;  // those of them that are on a lender's nodes
  // It counts on the room of pods that were releasing before the round.
  bool needs_releasing = false;
  // The gang's hold when the round began. Cluster::CommitRound replaces no other.
  std::optional<Hold> earlier_hold;
  bool operator==(const PoolPlan&) const = default;
};

// What one queue has of one pool. `cost`, `demand` and `share` are fractions of the pool.
struct QueueUsage {
  std::string queue;
  Resources used;
  double cost = 0;    // of its running pods
  double demand = 0;  // of those and its pending ones
  double share = 0;
  bool operator==(const QueueUsage&) const = default;
};

struct PoolUsage {
  std::string pool;
  Resources size;
  std::vector<QueueUsage> queues;  // those with any pod there, running or pending
  bool operator==(const PoolUsage&) const = default;
};

enum class FaultKind {
  kGang,  // it is malformed, or names an unknown queue or pool, and gets no pods
  kPod,   // it names an unknown queue or pool, and takes room but counts for no queue
  kNode,  // it names an unknown pool, and takes no pods
};

// Returns the kind as JSON spells it, as in "gang".
std::string_view Name(FaultKind kind);

// An object that a round could not use as it is. The round goes on for all others.
struct RoundFault {
  FaultKind kind = FaultKind::kGang;
  std::string name;
  std::string message;  // one sentence for a person; its wording may change
  bool operator==(const RoundFault&) const = default;
};

// The answer of Session::RunRound.
struct Round {
  // The gangs that lacked pods, ask for spares or are faulty: those that got pods in the order
  // placed, and then the others.
  std::vector<PoolPlan> gangs;
  std::vector<PoolUsage> pools;    // once it is carried out
  std::vector<RoundFault> faults;  // gangs in the order given, then nodes and pods by name
  bool operator==(const Round&) const = default;
};

}  // namespace gangfit
