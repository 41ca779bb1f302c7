// What a Kubernetes PodSpec means for placement.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gangfit/gang.h"
#include "gangfit/inventory.h"
#include "gangfit/model.h"
#include "lib/manifests/fields/notices.h"
#include "lib/manifests/fields/pod_terms.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

// The label under which nodes get their names, if some pod selects nodes by name.
inline constexpr std::string_view kNodeNameLabel = "metadata.name";

// A reference to a ResourceClaim or a ResourceClaimTemplate.
struct ClaimName {
  std::string name;
  bool is_template = false;
  Notice notice;
  bool operator==(const ClaimName&) const = default;
};

// A persistent volume claim that a pod names, or one that is made for each pod.
struct VolumeClaim {
  std::string name;
  bool is_made = false;
  std::optional<std::string> storage_class;  // of one that is made; nothing for the default
  bool operator==(const VolumeClaim&) const = default;
};

// The resources of one container, as they are written.
struct Container {
  Resources requests;
  Resources limits;
  bool is_init = false;
  bool is_sidecar = false;  // an init container that keeps running
  bool operator==(const Container&) const = default;
};

// All that bears on placement in the spec of a pending Pod or of a template.
struct PodTemplate {
  Group leaf;  // with its requests, selector, affinity and tolerations
  std::vector<PodTerm> terms;
  std::vector<SkewLimit> skew_limits;
  std::vector<ClaimName> claims;
  std::vector<VolumeClaim> volumes;
  std::optional<DevicePolicy> device_policy;
  Labels gpu_annotations;

  std::vector<Container> containers;
  Container whole_pod;  // its pod-level resources
  Resources overhead;
  std::string runtime_class;

  std::string priority_class;
  std::optional<std::int32_t> priority;
  bool never_preempts = false;
  bool has_deadline = false;
  bool names_its_node = false;

  bool is_created = false;       // the API server has admitted it, and filled in its defaults
  bool is_gated = false;         // by something other than its scheduler or its queue
  bool waits_for_kueue = false;  // it has Kueue's admission gate
  std::vector<Notice> ignored;
  bool operator==(const PodTemplate&) const = default;
};

// Reads a PodSpec. `metadata` is that of the pod or the template. Faults go to the document, and
// rules that a plan cannot honour to `ignored`.
PodTemplate ReadPodTemplate(const Field& spec, const Field& metadata);

// The same for the pod that will replace a running one, which does not get its `nodeName`.
PodTemplate ReadReplacementTemplate(const Field& spec, const Field& metadata);

// Returns the terms of a NodeSelector, which is a required node affinity. Those of `matchFields`
// test kNodeNameLabel.
std::vector<AffinityTerm> ReadNodeSelector(const Field& selector);

std::vector<Container> ReadContainers(const Field& spec);

}  // namespace gangfit::manifests
