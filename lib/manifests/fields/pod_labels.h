// What is kept of each Pod's metadata.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "gangfit/gang.h"
#include "gangfit/model.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

// A pod's other facts stand among its labels, under keys that no label can have. So does each
// annotation that says what the pod belongs to, under its key with "@" in front.
inline constexpr std::string_view kNamespaceKey = "@namespace";
inline constexpr std::string_view kOwnerKey = "@owner";  // as in "ReplicaSet/web-5d"
inline constexpr std::string_view kSchedulerKey = "@scheduler";
inline constexpr std::string_view kPriorityClassKey = "@priorityClass";
inline constexpr std::string_view kNativeGroupKey = "@schedulingGroup";
inline constexpr std::string_view kVolcanoGroupKey = "@scheduling.k8s.io/group-name";
inline constexpr std::string_view kKaiGroupKey = "@pod-group-name";
inline constexpr std::string_view kKoordinatorGroupKey = "@gang.scheduling.koordinator.sh/name";
inline constexpr std::string_view kCoschedulingGroupKey = "scheduling.x-k8s.io/pod-group";
// The value of a label that differs among the pods of one leaf.
inline constexpr std::string_view kVaries = "@varies";

// A pod's labels, packed into one string because a dump has some for every pod. A look-up scans
// them all.
class PodLabels {
 public:
  PodLabels() = default;
  explicit PodLabels(const Labels& labels);

  bool operator==(const PodLabels&) const = default;
  [[nodiscard]] const std::string& packed() const { return packed_; }

  // Adds a label. If the key has a value already, that one stays in force.
  void Add(std::string_view key, std::string_view value);

  // Returns these labels with the key set to the value.
  [[nodiscard]] PodLabels With(std::string_view key, std::string_view value) const;

  template <class Visit>
  void ForEach(const Visit& visit) const {
    for (const char* at = packed_.data(); at != packed_.data() + packed_.size();) {
      const std::string_view key(at);
      const std::string_view value(at + key.size() + 1);
      visit(key, value);
      at += key.size() + value.size() + 2;
    }
  }

  [[nodiscard]] std::optional<std::string_view> Find(std::string_view wanted) const;

  // Returns the label's value, or the empty string if there is no such label.
  [[nodiscard]] std::string Text(std::string_view key) const;

  // Returns whether the labels meet every requirement. The value kVaries counts as a match.
  [[nodiscard]] bool Matches(const AffinityTerm& selector) const;

 private:
  std::string packed_;
};

struct HashOfLabels {
  std::size_t operator()(const PodLabels& labels) const {
    return std::hash<std::string>()(labels.packed());
  }
};

// Returns the labels and the other facts of a Pod, or of a template's pods.
PodLabels ReadPodLabels(std::string_view name_space, const Field& metadata, const Field& spec);

// Returns the kind by which an object is known as an owner. Volcano's Job is told from Kubernetes',
// and Kubeflow's older kinds count as one, as their pods' labels do not say which they are of.
std::string_view OwnerKind(std::string_view api_group, std::string_view kind);

// Returns "namespace/name", or the bare name in the default namespace.
std::string Qualified(std::string_view name_space, std::string_view name);

}  // namespace gangfit::manifests
