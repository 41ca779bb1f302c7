#include "lib/manifests/kueue/kueue.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/numbers.h"
#include "lib/manifests/common/members.h"
#include "lib/manifests/kueue/flavor_choices.h"
#include "lib/manifests/kueue/queues.h"
#include "lib/manifests/kueue/topology_requests.h"
#include "lib/manifests/kueue/workloads.h"

namespace gangfit::manifests {
namespace {

bool HasKueueKey(const Field& map) {
  const std::vector<Field> entries = map.Members();
  return std::any_of(entries.begin(), entries.end(),
                     [](const Field& entry) { return entry.key().starts_with("kueue.x-k8s.io/"); });
}

class KueueDialect final : public Dialect {
 public:
  [[nodiscard]] bool Reads(const Object& object) const override {
    const auto kinds = {"Topology",       "Workload",   "WorkloadPriorityClass",
                        "ResourceFlavor", "LocalQueue", "ClusterQueue",
                        "Cohort"};
    return std::any_of(kinds.begin(), kinds.end(),
                       [&](const char* kind) { return object.Is("kueue.x-k8s.io", kind); });
  }

  absl::Status Read(const Object& object, const Value& value, Collection& out) override {
    Document document = object.Open(value);
    const Field root = document.root();
    if (object.kind == "Topology") {
      topologies_.Add(object, value);
    } else if (object.kind == "Workload") {
      workloads_.Add(object, value);
    } else if (object.kind == "WorkloadPriorityClass") {
      priorities_[object.name] = static_cast<std::int32_t>(
          root["value"].Required().Integer(INT32_MIN, INT32_MAX).value_or(0));
    } else {
      queues_.Read(object, root, out.around.accounts);
    }
    return document.status();
  }

  absl::Status AddTopologies(Collection& out) override { return topologies_.AddTo("Kueue", out); }

  void Annotate(Source& source, Blueprint& blueprint) const override {
    const auto is_annotated = [](const PodSet& set) { return HasKueueKey(set.annotations()); };
    if (!HasKueueKey(source.metadata["labels"]) &&
        !source.out.owners.OwnsA(source.object.Key(), "Workload") &&
        std::none_of(blueprint.sets.begin(), blueprint.sets.end(), is_annotated))
      return;
    if (!std::exchange(blueprint.is_a_gang, true)) {
      const Field partial = source.metadata["annotations"]["kueue.x-k8s.io/job-min-parallelism"];
      blueprint.minimum = std::min(partial.Integer(1).value_or(INT64_MAX), blueprint.size());
    }
    blueprint.standing.local_queue =
        source.Find("labels", "kueue.x-k8s.io/queue-name", blueprint).Text();
    // Kueue suspends what it has not admitted, or gates its pods. A draft has met no webhook yet.
    const auto has_passed = [](const Member& pod) {
      return !pod.spec || (pod.spec->is_created && !pod.spec->waits_for_kueue);
    };
    for (PodSet& set : blueprint.sets) {
      TopologyRequest::OfAnnotations(set.annotations(), blueprint, source)
          .ApplyTo(set, blueprint, topologies_, source.out);
      if (!blueprint.is_suspended &&
          std::any_of(set.members.begin(), set.members.end(), has_passed))
        blueprint.standing.is_admitted = true;
    }
    for (const Field& misplaced : source.metadata["annotations"].Members()) {
      if (misplaced.key().starts_with("kueue.x-k8s.io/podset-"))
        blueprint.ignored.push_back(
            {misplaced, "a podset annotation outside the pod template", Effect::kNone});
    }
    const Field name = source.metadata["labels"]["kueue.x-k8s.io/priority-class"];
    if (const auto priority = priorities_.find(name.Text()); priority != priorities_.end()) {
      blueprint.priority = priority->second;
    } else if (name) {
      blueprint.ignored.push_back(
          {name, Missing("WorkloadPriorityClass", name.Text(), "workloadpriorityclasses"),
           Effect::kNone});
    }
  }

  absl::Status Finish(Collection& out) override {
    queues_.JoinCohorts(out.around.accounts);
    absl::Status status = ReadKueueWorkloads(workloads_, queues_, topologies_, out);
    if (status.ok()) AddKueuePodGroups(topologies_, out);
    return status;
  }

  absl::Status AddQuotas(Collection& out) override {
    if (!queues_.cluster_queues.empty()) AddUseOfRunningPods(queues_, out);
    for (Workload& workload : out.workloads) {
      const auto has_a_choice = [](const Workload::PodSet& set) {
        return set.has_other_topologies;
      };
      const bool is_kueues =
          !workload.standing.local_queue.empty() || workload.standing.is_admitted ||
          std::any_of(workload.pod_sets.begin(), workload.pod_sets.end(), has_a_choice);
      if (is_kueues && !workload.leaves.empty()) ChooseFlavors(workload, queues_, topologies_, out);
    }
    return absl::OkStatus();
  }

 private:
  LabelTopologies topologies_;
  std::map<std::string, std::int32_t> priorities_;  // by WorkloadPriorityClass
  KueueQueues queues_;
  DeferredObjects workloads_;
};

}  // namespace

std::unique_ptr<Dialect> NewKueueDialect() { return std::make_unique<KueueDialect>(); }

}  // namespace gangfit::manifests
