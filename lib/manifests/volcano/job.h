// A Volcano Job: a leaf for each task, with a copy for each partition.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/gang.h"
#include "gangfit/limits.h"
#include "gangfit/model.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/leaves.h"
#include "lib/manifests/common/members.h"
#include "lib/manifests/common/object.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/common/workloads.h"
#include "lib/manifests/fields/notices.h"
#include "lib/manifests/fields/pod_labels.h"
#include "lib/manifests/volcano/hyper_nodes.h"
#include "lib/manifests/volcano/rules.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

// Turns one Job and its pods into a workload.
class VolcanoJobReader {
 public:
  static void Read(const Object& object, const Field& root, const HyperNodes& tree,
                   const Members& pods, Collection& out) {
    const std::string phase = root["status"]["state"]["phase"].Text();
    out.owners.Settle(object.Key());
    // Each of these goes on from "ing" to "ed" with no new pod.
    if (phase == "Failed" || phase.starts_with("Complet") || phase.starts_with("Terminat") ||
        phase.starts_with("Abort"))
      return;
    const Field spec = root["spec"].Required();
    if (spec["tasks"].Required().Items().empty()) spec["tasks"].Refuse("needs at least one task");
    VolcanoJobReader reader(object, tree, AddWorkload(object, object.name, root.origin(), out));
    std::size_t position = 0;
    for (const Field& task : spec["tasks"].Items()) reader.AddTask(task, position++, pods);
    Workload& workload = *reader.workload_;
    if (reader.tasks_.empty()) {
      out.workload_names.erase(workload.name());
      out.workloads.pop_back();
      return;
    }
    reader.SetMinimums(spec["minAvailable"]);
    if (reader.needs_rules_ || !tree.empty()) {
      ReadVolcanoRules(spec, tree, workload, "", workload.root());
    } else {
      SkipVolcanoRules(spec, tree, workload);
    }
    ReadVolcanoStanding(root, workload, out);
    workload.standing.restarts_together = RestartsOnEviction(spec["policies"]);
    for (const Field& task : spec["tasks"].Items())
      workload.standing.restarts_together |= RestartsOnEviction(task["policies"]);
    for (const Member& pod : pods) reader.AddMember(pod);
  }

 private:
  struct Task {
    std::int64_t replicas = 0;
    std::int64_t minimum = 0;         // in pods
    std::int64_t partition_size = 0;  // 0 if it has no partitions
    std::int64_t min_partitions = 0;
  };

  VolcanoJobReader(const Object& object, const HyperNodes& tree, Workload& workload)
      : object_(&object), tree_(&tree), workload_(&workload) {}

  // Returns whether the loss of one pod takes the whole job down.
  static bool RestartsOnEviction(const Field& policies) {
    for (const Field& policy : policies.Items()) {
      std::vector<std::string> events = policy["events"].Texts();
      events.push_back(policy["event"].Text());
      const bool is_on_eviction = std::count(events.begin(), events.end(), "PodEvicted") +
                                      std::count(events.begin(), events.end(), "*") >
                                  0;
      if (is_on_eviction && policy["action"].TextView().ends_with("Job")) return true;
    }
    return false;
  }

  static Task ReadCounts(const Field& field) {
    Task task{field["replicas"].Integer(0, limits::kGangPods).value_or(0)};
    if (const Field policy = field["partitionPolicy"]) {
      const std::int64_t total =
          policy["totalPartitions"].Required().Integer(1, limits::kGangPods).value_or(1);
      task.partition_size =
          policy["partitionSize"].Required().Integer(1, limits::kGangPods).value_or(1);
      task.min_partitions = policy["minPartitions"].Integer(0, total).value_or(0);
      if (total * task.partition_size != task.replicas)
        policy.Refuse("{} partitions of {} are not the task's {} replicas", total,
                      task.partition_size, task.replicas);
    }
    task.minimum = field["minAvailable"]
                       .Integer(0, task.replicas)
                       .value_or(task.min_partitions > 0 ? task.min_partitions * task.partition_size
                                                         : task.replicas);
    return task;
  }

  void AddTask(const Field& field, std::size_t position, Members pods) {
    const Task task = ReadCounts(field);
    if (task.replicas == 0) return;
    tasks_.push_back(task);
    const std::string name =
        field["name"] ? field["name"].Text() : detail::Format("default{}", position);
    Group& leaf = workload_->root().groups.emplace_back(
        Group{.name = name, .pods = task.partition_size > 0 ? task.partition_size : task.replicas});
    leaf.replicas = task.replicas / leaf.pods;
    const Field metadata = field["template"]["metadata"];
    const PodLabels labels = ReadPodLabels(object_->name_space, metadata, field["template"]["spec"])
                                 .With("volcano.sh/job-name", object_->name)
                                 .With("volcano.sh/job-namespace", object_->name_space)
                                 .With(kVolcanoTaskLabel, name)
                                 .With("volcano.sh/task-index", kVaries);
    std::erase_if(pods,
                  [&](const Member& pod) { return pod.labels->Find(kVolcanoTaskLabel) != name; });
    const bool runs_whole = !AnyPending(pods) && std::ssize(pods) >= task.replicas;
    needs_rules_ = needs_rules_ || !runs_whole;
    SetPods(*workload_, name, leaf,
            {AdmittedTemplate(field["template"], pods, *workload_, name),
             [common = labels,
              has_partitions = task.partition_size > 0](const std::vector<std::int64_t>& copies) {
               PodLabels own = common;
               if (has_partitions)
                 own.Add("volcano.sh/partition-id", std::to_string(copies.back()));
               return own;
             }});
    if (workload_->leaves.at(name).pod->is_gated)
      NoteShortfall(*workload_, name, task.minimum, 0, task.replicas);
    IgnoredRules ignored;
    IgnorePlacementAnnotations(metadata["annotations"], ignored);
    if (const std::string numa = field["topologyPolicy"].Text(); !numa.empty() && numa != "none")
      ignored.push_back({field["topologyPolicy"], "topologyPolicy",
                         numa == "best-effort" ? Effect::kNone : Effect::kMayBar});
    NoteIgnored(*workload_, name, ignored);
    if (!runs_whole || !tree_->empty()) {
      ReadVolcanoRules(field["partitionPolicy"], *tree_, *workload_, name, leaf);
    } else {
      SkipVolcanoRules(field["partitionPolicy"], *tree_, *workload_);
    }
  }

  // Volcano skips the tasks' minimums if the job's is below their sum. What the job needs beyond
  // the minimums that apply comes from the first tasks.
  void SetMinimums(const Field& field) {
    std::int64_t sum = 0;
    std::int64_t all = 0;
    for (const Task& task : tasks_) {
      sum += task.minimum;
      all += task.replicas;
    }
    std::int64_t rest = field.Integer(0, all).value_or(0);
    if (rest == 0) rest = sum;
    Workload::Quorum quorum{rest};
    const bool keeps_tasks = rest >= sum;
    for (Task& task : tasks_) {
      task.minimum =
          std::max(keeps_tasks ? task.minimum : 0, task.min_partitions * task.partition_size);
      rest -= task.minimum;
    }
    const auto open = std::count_if(tasks_.begin(), tasks_.end(),
                                    [](const Task& task) { return task.minimum < task.replicas; });
    const bool has_a_choice = rest > 0 && open > 1 && quorum.pods < all;
    for (std::size_t i = 0; i < tasks_.size(); ++i) {
      Group& leaf = workload_->root().groups[i];
      const std::int64_t pods =
          std::min(tasks_[i].replicas, tasks_[i].minimum + std::max<std::int64_t>(rest, 0));
      rest -= pods - tasks_[i].minimum;
      if (tasks_[i].partition_size > 0) {
        leaf.min_replicas = (pods + leaf.pods - 1) / leaf.pods;
      } else {
        leaf.min_pods = pods;
      }
      const std::int64_t step = std::max<std::int64_t>(tasks_[i].partition_size, 1);
      quorum.floors[leaf.name] = (tasks_[i].minimum + step - 1) / step;
    }
    if (has_a_choice) workload_->quorum = std::move(quorum);
  }

  // A pod's name ends in its index within its task.
  void AddMember(const Member& member) {
    const std::string& name = member.pod->name;
    std::int64_t index = 0;
    if (!absl::SimpleAtoi(name.substr(name.rfind('-') + 1), &index)) return;
    for (const Group& leaf : workload_->root().groups) {
      if (leaf.name == member.labels->Find(kVolcanoTaskLabel) && index < leaf.replicas * leaf.pods)
        AssignPod(*workload_, member, CopyName(leaf.name, index / leaf.pods), index % leaf.pods);
    }
  }

  const Object* object_;
  const HyperNodes* tree_;
  Workload* workload_;
  std::vector<Task> tasks_;   // beside the root's groups
  bool needs_rules_ = false;  // a Job that runs whole can do without its HyperNodes
};

}  // namespace gangfit::manifests
