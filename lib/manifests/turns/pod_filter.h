// The rules between pods for one new pod, as kube-scheduler's filters NodePorts, InterPodAffinity
// and PodTopologySpread apply them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "gangfit/gang.h"
#include "lib/manifests/fields/pod_spec.h"
#include "lib/manifests/turns/occupancy.h"

namespace gangfit::manifests {

// It reads the tallies as they are at each call.
struct PodFilter {
  static constexpr std::string_view kSpreadRule = "topologySpreadConstraints";

  struct Term {
    const Tally* tally = nullptr;
    std::string rule;
    bool operator==(const Term&) const = default;
  };

  struct Skew {
    const Tally* tally = nullptr;
    std::int64_t most = 1;
    bool counts_itself = false;
    std::vector<std::size_t> domains;  // the eligible ones, or none if they are too few to count
    bool operator==(const Skew&) const = default;

    // Returns the count that every eligible domain could reach with this many more pods.
    [[nodiscard]] std::int64_t Floor(std::int64_t more) const;
    [[nodiscard]] bool Refuses(std::size_t node) const;
  };

  std::vector<Term> repelled;   // by its own anti-affinity and ports, and by other pods' bans
  std::vector<Term> attracted;  // each counts only the pods that all of its terms select
  bool attracts_itself = false;
  std::vector<Skew> skews;

  // Returns the bans that such a pod puts on others.
  static std::vector<Tally*> BansOf(const PodTemplate& pod, const PodLabels& labels,
                                    Occupancy& occupancy);
  // It knows only the bans that have been made so far. `leaf` has the pod's node rules.
  static PodFilter Of(const PodTemplate& pod, const Group& leaf, const PodLabels& labels,
                      Occupancy& occupancy);

  [[nodiscard]] bool empty() const {
    return repelled.empty() && attracted.empty() && skews.empty();
  }
  // Returns whether the pod may start a domain, as it is drawn to its own kind and is the first.
  [[nodiscard]] bool IsFirst() const;
  // Returns the rule that keeps the pod off the node, or the empty string.
  [[nodiscard]] std::string_view Objection(std::size_t node) const;
  // The same, but it says which of the pod's spread constraints that is.
  [[nodiscard]] std::string DescribeObjection(std::size_t node) const;
};

}  // namespace gangfit::manifests
