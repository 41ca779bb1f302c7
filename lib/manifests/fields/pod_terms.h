// A pod's hard rules about other pods: affinity, anti-affinity, host ports and spread constraints.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "gangfit/gang.h"
#include "lib/manifests/fields/notices.h"
#include "lib/manifests/fields/pod_labels.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

inline constexpr std::string_view kRequiredAffinity =
    "requiredDuringSchedulingIgnoredDuringExecution";
inline constexpr std::string_view kPreferredAffinity =
    "preferredDuringSchedulingIgnoredDuringExecution";

// The labels of the Namespaces in the input, by name.
using Namespaces = std::map<std::string, PodLabels, std::less<>>;

// Which pods a rule is about.
struct PodSelector {
  AffinityTerm labels;
  std::vector<std::string> namespaces;             // with no selector either, the pod's own
  std::optional<AffinityTerm> namespace_selector;  // an empty one selects all
  std::vector<std::string> same_labels;            // matchLabelKeys
  std::vector<std::string> other_labels;           // mismatchLabelKeys
  bool operator==(const PodSelector&) const = default;

  // Returns the selector with all filled in that depends on the labels of the pod that has it.
  [[nodiscard]] PodSelector For(const PodLabels& own) const;

  // The methods below need a selector that For has returned.
  [[nodiscard]] bool Matches(const PodLabels& pod, const Namespaces& known) const;
  // Returns whether it tests the value of a label that differs among the pods of one leaf.
  [[nodiscard]] bool TellsApart(const PodLabels& leaf) const;
  // Returns a text that is equal for equal selectors.
  [[nodiscard]] std::string Text() const;
};

// A term of required pod affinity or, if it `repels`, of anti-affinity. A host port is a term of
// anti-affinity too.
struct PodTerm {
  bool repels = false;
  std::string key;  // of the nodes' label
  PodSelector selector;
  std::string rule;  // its name in messages
  bool operator==(const PodTerm&) const = default;

  [[nodiscard]] bool is_port() const { return rule.starts_with("hostPort"); }
};

// A topology spread constraint that is `DoNotSchedule`.
struct SkewLimit {
  std::string key;
  PodSelector selector;
  std::int64_t max_skew = 1;
  std::int64_t min_domains = 1;
  bool honours_affinity = true;  // only nodes that the pod's node affinity admits count
  bool honours_taints = false;   // likewise for its tolerations
  bool operator==(const SkewLimit&) const = default;
};

// Returns the terms of a pending pod or a template. The preferred ones go to `ignored`.
std::vector<PodTerm> ReadPodTerms(const Field& spec, IgnoredRules& ignored);

// Returns the anti-affinity of a running pod, which may have a selector that would be refused
// today. The API server has merged `matchLabelKeys` and `mismatchLabelKeys` into it, by the labels
// that the pod had then, so those are not read.
std::vector<PodTerm> ReadRunningTerms(const Field& spec);

// Returns the hard spread constraints. The soft ones go to `ignored`.
std::vector<SkewLimit> ReadSkewLimits(const Field& spec, IgnoredRules& ignored);

// Adds the labels that stand for the pod's host ports, which the terms of other pods select.
void AddHostPorts(const Field& spec, PodLabels& labels);

}  // namespace gangfit::manifests
