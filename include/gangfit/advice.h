// Answers for an operator: why a gang is pending, and what would fit.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "gangfit/model.h"
#include "gangfit/moves.h"
#include "gangfit/plan.h"

namespace gangfit {

// A domain that fits some of the pods that the blocking group needs in one.
struct NearMiss {
  std::string group;
  std::string level;
  std::string domain;  // as in "b0/r1"
  std::int64_t needed = 0;
  std::int64_t fitting = 0;
  std::vector<std::string> nodes;  // those that would have them
  bool operator==(const NearMiss&) const = default;
};

// It will grow.
enum class RemedyKind {
  kLevel,        // the group requires `level`, or none if that is empty
  kSpread,       // it has up to `count` pods or copies in one `level`
  kDeviceRules,  // its device rules are only preferred
  kFewerPods,    // its minimum is `count` pods
  kFewerCopies,  // its minimum is `count` copies
  kUncordon,     // `nodes` are schedulable and ready again
  kEvict,        // the plan's victims go, whatever their priorities
  kReleasing,    // the pods that are terminating have left
  kMove,         // running pods restart elsewhere, by `steps`
};

// As in "level" and "fewerPods".
std::string_view Name(RemedyKind kind);

// One change that is enough on its own.
struct Remedy {
  RemedyKind kind = RemedyKind::kLevel;
  std::string message;  // for a person; its wording may change
  std::string group;    // a path with no copy numbers; empty for the root
  std::string level;
  std::int64_t count = 0;
  std::vector<std::string> nodes;
  Plan plan;  // that the change allows
  std::vector<MoveStep> steps;
  bool operator==(const Remedy&) const = default;
};

struct Explanation {
  Plan plan;  // as Session::Place gives it
  // If it is infeasible or undecided. Both count the pods that the gang may evict.
  std::vector<NearMiss> near_misses;  // the nearest first
  std::vector<Remedy> remedies;
  bool operator==(const Explanation&) const = default;
};

struct LevelCapacity {
  std::string level;  // empty for the whole cluster
  std::int64_t domains = 0;
  std::int64_t fitting_domains = 0;  // those that fit a whole copy of the leaf
  std::int64_t usable = 0;           // pods, in whole copies that each lie in one domain
  std::int64_t largest = 0;          // the most pods in one domain
  std::string largest_domain;
  bool operator==(const LevelCapacity&) const = default;
};

// For the pods of one leaf, on the nodes that admit them, with no other pod of the gang and no
// spread. Where its claims span nodes, more pods may fit than its levels count.
struct LeafCapacity {
  std::string group;
  std::int64_t pods = 0;  // of one copy
  Resources requests;
  Resources free;                     // of those resources
  std::vector<LevelCapacity> levels;  // the cluster, and then its topology's, broadest first
  bool operator==(const LeafCapacity&) const = default;
};

struct Capacity {
  std::string gang;
  std::vector<LeafCapacity> leaves;
  std::int64_t copies = 0;  // new gangs like it, each with all its pods, that fit at once
  bool exact = false;       // or else more may fit in one pool
  bool operator==(const Capacity&) const = default;
};

}  // namespace gangfit
