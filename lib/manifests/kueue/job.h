// A batch/v1 Job, with the topology and the slices of Kueue's annotations.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/gang.h"
#include "gangfit/limits.h"
#include "gangfit/model.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/label_topologies.h"
#include "lib/manifests/common/leaves.h"
#include "lib/manifests/common/members.h"
#include "lib/manifests/common/object.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/common/topologies.h"
#include "lib/manifests/common/workloads.h"
#include "lib/manifests/fields/notices.h"
#include "lib/manifests/fields/pod_labels.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

// The objects of Kueue that Jobs refer to.
struct KueueObjects {
  LabelTopologies topologies;
  std::map<std::string, std::int32_t> priorities;  // by WorkloadPriorityClass
  bool has_flavor_rules = false;  // a ResourceFlavor has node labels or tolerations
};

// Turns one Job into a workload: one leaf, inside a replicated group for each layer of slices.
class KueueJobReader {
 public:
  static void Read(const Object& object, const Field& root, const KueueObjects& kueue,
                   const OwnedPods& pods, Collection& out) {
    const Field spec = root["spec"].Required();
    const std::int64_t count = CountOf(root);
    if (count == 0 || pods.is_taken) return;
    const Field metadata = spec["template"]["metadata"];
    const bool is_kueues =
        HasKueueKey(root["metadata"]["labels"]) || HasKueueKey(metadata["annotations"]);
    // Another scheduler's group, or no gang at all, says how such a job's pods are placed.
    if (!is_kueues && (!pods.free.empty() || spec["suspend"].Bool().value_or(false))) return;

    Workload& workload = AddWorkload(object, object.name, root.origin(), out);
    KueueJobReader reader(metadata["annotations"], count);
    reader.CheckSlices(root["status"]["succeeded"], workload);
    Group& leaf = reader.AddSliceGroups(workload.root());
    Labels labels = metadata["labels"].AsLabels();
    labels.insert({{"batch.kubernetes.io/job-name", object.name},
                   {"job-name", object.name},
                   {kIndexLabel, std::string(kVaries)}});
    SetPods(
        workload, reader.PathOf(0), leaf,
        {AdmittedTemplate(spec["template"], pods.free, workload, reader.PathOf(0)),
         [own = PodLabels(labels)](const std::vector<std::int64_t>& /*copies*/) { return own; }});
    const Field partial = root["metadata"]["annotations"]["kueue.x-k8s.io/job-min-parallelism"];
    reader.SetMinimum(is_kueues ? std::min(partial.Integer(1).value_or(count), count) : 1,
                      workload.root());
    const bool runs_whole = !AnyPending(pods.free) && std::ssize(pods.free) >= count;
    reader.Constrain(kueue.topologies, leaf.requests, runs_whole, workload, out);
    if (is_kueues && kueue.has_flavor_rules && spec["suspend"].Bool().value_or(false))
      workload.NoteRule("", "what a ResourceFlavor would add to its pods");
    IgnoredRules ignored;
    IgnorePlacementAnnotations(metadata["annotations"], ignored, /*reads_kueue=*/true);
    if (const Field group = metadata["annotations"]["kueue.x-k8s.io/podset-group-name"])
      ignored.push_back({group, "podset-group-name"});
    NoteIgnored(workload, "", ignored);
    SetPriority(workload, spec["template"]["spec"]["priorityClassName"], out);
    if (const Field own = root["metadata"]["labels"]["kueue.x-k8s.io/priority-class"]) {
      if (kueue.priorities.contains(own.Text())) {
        workload.input.request.gang.priority = kueue.priorities.at(own.Text());
      } else {
        NoteIgnored(
            workload, "",
            {{own, detail::Format("WorkloadPriorityClass {} (not in the input)", own.Text())}});
      }
    }
    reader.AddMembers(workload, pods.free);
  }

 private:
  static constexpr const char* kIndexLabel = "batch.kubernetes.io/job-completion-index";

  // One layer of slices: each has `size` pods in one domain of the label `key`.
  struct Slice {
    std::string key;
    std::int64_t size = 1;
    Field where;
  };

  // Returns how many pods of the Job run at once from now on.
  static std::int64_t CountOf(const Field& root) {
    for (const Field& condition : root["status"]["conditions"].Items()) {
      const std::string type = condition["type"].Text();
      if ((type == "Complete" || type == "Failed") && condition["status"].TextView() == "True")
        return 0;
    }
    const std::int64_t left = root["spec"]["completions"].Integer().value_or(INT64_MAX) -
                              root["status"]["succeeded"].Integer().value_or(0);
    return std::clamp<std::int64_t>(
        left, 0, root["spec"]["parallelism"].Integer(0, limits::kGangPods).value_or(1));
  }

  static bool HasKueueKey(const Field& map) {
    const std::vector<Field> entries = map.Members();
    return std::any_of(entries.begin(), entries.end(), [](const Field& entry) {
      return entry.key().starts_with("kueue.x-k8s.io/");
    });
  }

  KueueJobReader(const Field& annotations, std::int64_t count)
      : annotations_(annotations), count_(count) {
    const Field level = annotations["kueue.x-k8s.io/podset-slice-required-topology"];
    const Field size = annotations["kueue.x-k8s.io/podset-slice-size"];
    const Field layers = annotations["kueue.x-k8s.io/podset-slice-required-topology-constraints"];
    if (layers && (level || size))
      layers.Refuse("cannot be set beside podset-slice-required-topology or podset-slice-size");
    if (level || size)
      slices_.push_back({level.Required().Text(), size.Required().Integer(1).value_or(1), level});
    if (layers) ReadLayers(layers);
  }

  void CheckSlices(const Field& succeeded, Workload& workload) {
    if (!slices_.empty() && count_ % slices_[0].size != 0 && succeeded.Integer().value_or(0) > 0) {
      NoteIgnored(workload, "",
                  {{slices_[0].where, "the slicing of a Job that has partly succeeded"}});
      slices_.clear();
    }
    std::int64_t count = count_;
    for (const Slice& slice : slices_) {
      if (count % slice.size != 0)
        slice.where.Refuse("slices of {} do not divide {} pods", slice.size, count);
      count = slice.size;
    }
  }

  void ReadLayers(const Field& text) {
    auto layers = ReadJson(text.Text(), [&](const Field& list) {
      std::vector<Slice> slices;
      for (const Field& layer : list.Items()) {
        layer.AllowOnly({"topology", "size"});
        slices.push_back({layer["topology"].Required().Text(),
                          layer["size"].Required().Integer(1).value_or(1), text});
      }
      if (std::cmp_greater_equal(slices.size(), limits::kGangDepth))
        list.Refuse("has more layers than the limit");
      return slices;
    });
    if (!layers.ok()) text.Refuse(layers.status());
    if (layers.ok()) slices_ = *std::move(layers);
  }

  // Nests a group under `root` for each layer of slices, and returns the leaf.
  Group& AddSliceGroups(Group& root) const {
    Group* group = &root;
    std::int64_t pods = count_;
    for (const Slice& slice : slices_) {
      group = &group->groups.emplace_back(Group{.name = "slice", .replicas = pods / slice.size});
      pods = slice.size;
    }
    group->pods = pods;
    return *group;
  }

  void SetMinimum(std::int64_t pods, Group& root) const {
    if (pods == count_) return;
    if (slices_.empty()) {
      root.min_pods = pods;
    } else {
      root.groups[0].min_replicas = (pods + slices_[0].size - 1) / slices_[0].size;
    }
  }

  [[nodiscard]] std::string PathOf(std::int64_t index) const {
    std::string path;
    for (const Slice& slice : slices_) {
      path = ChildPath(path, CopyName("slice", index / slice.size));
      index %= slice.size;
    }
    return path;
  }

  // Chooses the topology and sets the levels. A Job whose pods all run needs no topology in the
  // input.
  void Constrain(const LabelTopologies& topologies, const Resources& requests, bool runs_whole,
                 Workload& workload, const Collection& out) const {
    Group& root = workload.root();
    const Field required = annotations_["kueue.x-k8s.io/podset-required-topology"];
    const Field preferred = annotations_["kueue.x-k8s.io/podset-preferred-topology"];
    if (required && preferred) preferred.Refuse("cannot be set beside podset-required-topology");
    const Field main = required ? required : preferred;
    if (!main && slices_.empty()) return;
    const std::string key = main ? main.Text() : slices_[0].key;
    const std::vector<const Topology*> suitable = topologies.FindSuitable(key, requests, out);
    if (suitable.size() > 1) workload.NoteRule("", "the choice among topologies that have " + key);
    const Topology* const topology =
        suitable.empty() ? topologies.FindWithKey(key, out) : suitable[0];
    if (topology == nullptr && runs_whole) return;
    if (topology == nullptr) {
      (main ? main : slices_[0].where)
          .Refuse(
              R"(no topology in the input has the level "{}"; add `kubectl get topologies.kueue.x-k8s.io -o yaml`, or give --levels)",
              key);
      return;
    }
    root.topology = topology->name;
    root.required = topologies.LevelOf(required, "", *topology);
    root.preferred = topologies.LevelOf(preferred, "", *topology);
    Group* group = &root;
    for (const Slice& slice : slices_) {
      const std::optional<std::size_t> level = FindLevel(*topology, slice.key);
      if (!level)
        slice.where.Refuse(R"("{}" is no level of the topology "{}")", slice.key, topology->name);
      group = &group->groups.front();
      group->required = topology->levels[level.value_or(0)].name;
    }
    RequireLevelLabels(*topology, out, root);
  }

  // A pod has its completion index if that is within the count, and otherwise the lowest free one.
  void AddMembers(Workload& workload, const Members& pods) const {
    const std::int64_t each = slices_.empty() ? count_ : slices_.back().size;
    std::vector<bool> is_taken(static_cast<std::size_t>(count_));
    Members others;
    for (const Member& pod : pods) {
      std::int64_t index = 0;
      if (absl::SimpleAtoi(pod.labels->Text(kIndexLabel), &index) && index >= 0 && index < count_ &&
          !is_taken[static_cast<std::size_t>(index)]) {
        is_taken[static_cast<std::size_t>(index)] = true;
        AssignPod(workload, pod, PathOf(index), index % each);
      } else {
        others.push_back(pod);
      }
    }
    PutRunningFirst(others);
    std::int64_t next = 0;
    for (const Member& pod : others) {
      while (next < count_ && is_taken[static_cast<std::size_t>(next)]) ++next;
      if (next < count_) AssignPod(workload, pod, PathOf(next), next % each);
      ++next;
    }
  }

  Field annotations_;
  std::int64_t count_;
  std::vector<Slice> slices_;  // outermost first
};

}  // namespace gangfit::manifests
