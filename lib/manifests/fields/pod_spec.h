// What a Kubernetes PodSpec means for placement.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gangfit/gang.h"
#include "gangfit/inventory.h"
#include "gangfit/model.h"
#include "lib/manifests/fields/notices.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

inline constexpr std::string_view kRequiredAffinity =
    "requiredDuringSchedulingIgnoredDuringExecution";
inline constexpr std::string_view kPreferredAffinity =
    "preferredDuringSchedulingIgnoredDuringExecution";

// A term of required pod affinity or, if it `repels`, of anti-affinity. A host port is a term of
// anti-affinity too.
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

// All that bears on placement in the spec of a pending Pod or of a template.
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

// Reads a PodSpec. `metadata` is that of the pod or the template. Faults go to the document, and
// rules that a plan cannot honour to `ignored`.
PodTemplate ReadPodTemplate(const Field& spec, const Field& metadata);

// Returns the keys among a pod's labels that stand for its host ports, each with its field.
std::vector<std::pair<std::string, Field>> ReadHostPorts(const Field& spec);

}  // namespace gangfit::manifests
