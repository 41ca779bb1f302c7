// What a Kubernetes PodSpec means for placement.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gangfit/gang.h"
#include "gangfit/inventory.h"
#include "gangfit/model.h"
#include "lib/manifests/pod_labels.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

// A rule that bears on where pods may go, and that a plan does not honour.
struct IgnoredRule {
  Field field;
  std::string rule;  // its short name
};
using IgnoredRules = std::vector<IgnoredRule>;

// One that outlives its document.
struct Notice {
  std::string rule;
  std::string message;  // with its file and line

  static Notice Of(const Field& field, const std::string& rule) {
    return {rule, field.Describe(rule + " is not honoured")};
  }
  // Where it was read makes no difference.
  bool operator==(const Notice& other) const { return rule == other.rule; }
};

// A required pod affinity or anti-affinity. A host port is one of the latter.
struct PodTerm {
  bool repels = false;
  std::string key;  // of the nodes' label
  AffinityTerm selector;
  std::vector<std::string> namespaces;  // empty: its own
  bool any_namespace = false;
  std::vector<std::string> same_labels;   // matchLabelKeys
  std::vector<std::string> other_labels;  // mismatchLabelKeys
  Notice notice;                          // in case it cannot be honoured
  bool operator==(const PodTerm&) const = default;
};

// A reference to a ResourceClaim or a ResourceClaimTemplate.
struct ClaimName {
  std::string name;
  bool is_template = false;
  Notice notice;
  bool operator==(const ClaimName&) const = default;
};

struct PodTemplate {
  Group leaf;  // with its requests, selector, affinity and tolerations
  std::vector<PodTerm> terms;
  std::vector<std::string> ports;  // as their keys among a pod's labels
  std::vector<ClaimName> claims;
  std::optional<DevicePolicy> device_policy;
  // Only if it asks for vGPUs: its containers' limits, and the annotations that bear on them.
  std::vector<Resources> vgpu_limits;
  std::vector<Resources> vgpu_init_limits;
  Labels vgpu_annotations;
  std::string priority_class;
  std::optional<std::int32_t> priority;
  std::vector<Notice> ignored;
  bool operator==(const PodTemplate&) const = default;
};

// The room that the scheduler counts for a pod. `status` may be absent, as it is for a template.
Resources EffectiveRequests(const Field& spec, const Field& status);

// `metadata` is that of the pod or the template.
PodTemplate ReadPodTemplate(const Field& spec, const Field& metadata);

// The keys among a pod's labels that stand for its host ports, each with its field.
std::vector<std::pair<std::string, Field>> ReadHostPorts(const Field& spec);

inline bool AsksForTopology(std::string_view annotation) {
  return (annotation.starts_with("kai.scheduler/") || annotation.starts_with("kueue.x-k8s.io/")) &&
         annotation.find("topology") != std::string_view::npos;
}

// Adds the annotations by which a pod asks its scheduler for devices or a topology, unless they are
// Kueue's and it `reads_kueue`.
void IgnorePlacementAnnotations(const Field& annotations, IgnoredRules& ignored,
                                bool reads_kueue = false);

// Adds the keys of `map` that are not `known`. Each is misspelt or newer than this reader, and
// either way it may be a constraint.
void IgnoreUnknownKeys(const Field& map, std::initializer_list<std::string_view> known,
                       IgnoredRules& ignored);

// The required anti-affinity of running pods, which also keeps new pods away from them.
class Repulsions {
 public:
  void Add(const std::string& pod, const PodLabels& labels, const Field& spec);

  // Names a running pod that may repel a new one with these labels, and that the new one's own
  // terms do not keep it from.
  [[nodiscard]] std::optional<std::string> Find(const PodLabels& labels,
                                                const std::vector<PodTerm>& own) const;
  [[nodiscard]] bool empty() const { return terms_.empty(); }

 private:
  struct Term {
    std::string pod;
    std::vector<std::string> namespaces;  // empty: any
    AffinityTerm selector;
    std::string key;
    bool is_mutual = true;  // it selects all who have it
  };
  std::map<std::string, Term> terms_;  // by their content, since replicas repeat them
};

}  // namespace gangfit::manifests
