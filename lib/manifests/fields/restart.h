// What a running Pod says about being evicted and made again on another node.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "lib/manifests/fields/pod_spec.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

inline constexpr std::string_view kSafeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict";

struct Restart {
  std::string controller;                   // as in "ReplicaSet/web-5d"
  std::shared_ptr<const PodTemplate> spec;  // of its replacement; null if the Pod says it stays
  std::string stays;                        // why it must not move, as in "it has no controller"
  std::string open_rule;                    // a rule of its replacement that is not evaluated
  std::string level_rule;                   // an annotation that only its gang can honour
  std::int32_t stated_cost = 0;             // it may be negative
  bool consents = false;                    // an annotation says that it may be evicted
  bool leaves_with_its_tenants = false;     // so it is in no goal's way
};

// Reads a Pod that has a node and is neither a DaemonSet's nor a mirror. Faults go to the document.
Restart ReadRestart(const Field& root);

// Returns whether controllers of this kind keep up a number of replicas that have no work to lose.
bool KeepsReplicas(std::string_view kind);

}  // namespace gangfit::manifests
