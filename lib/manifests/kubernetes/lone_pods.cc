#include "lib/manifests/kubernetes/lone_pods.h"

#include <memory>
#include <string>
#include <unordered_map>

#include "absl/status/status.h"
#include "gangfit/manifests.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/dialect.h"
#include "lib/manifests/common/leaves.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/common/workloads.h"
#include "lib/manifests/fields/pod_labels.h"

namespace gangfit::manifests {
namespace {

// Makes a gang of each pending pod that has none, and tells the other gangs of their pending pods.
// It must finish after the dialects that assign pods.
class LonePodDialect final : public Dialect {
 public:
  absl::Status Finish(Collection& out) override {
    for (const auto& [group, origin] : out.empty_groups) {
      if (out.owners.IsSettled(group.Key())) continue;
      Workload& workload = AddWorkload(group, group.name, origin, out);
      workload.Rule(Verdict::kWaiting, Reason::kTooFewPods,
                    workload.name() + " has no pod in the input");
    }
    std::unordered_map<std::string, Workload*> gangs;
    for (Workload& workload : out.workloads) gangs.emplace(workload.name(), &workload);
    for (PendingPod& each : out.pending) {
      const auto gang = gangs.find(each.pod.gang);
      Introduce(each, gang == gangs.end() ? Add(each, out) : *gang->second);
    }
    return absl::OkStatus();
  }

 private:
  static Workload& Add(PendingPod& each, Collection& out) {
    Workload& workload =
        out.workloads.emplace_back(Workload{.input = {.origin = each.origin},
                                            .name_space = each.labels->Text(kNamespaceKey),
                                            .sequence = each.sequence,
                                            .is_accepted = each.spec->is_created,
                                            .created = CreationTime(each.created)});
    workload.root().name =
        out.workload_names.contains(each.pod.name) ? "pod " + each.pod.name : each.pod.name;
    if (!each.pod.gang.empty())
      workload.NoteRule("", Missing("its gang", each.pod.gang, "podcliquesets"));
    NoteMissingGroup(*each.labels, workload, "", out);
    for (const Notice& notice : each.requests_for_levels) workload.notices.emplace_back("", notice);
    FillGroup(workload, "", workload.root(), {{&each.pod, each.labels, each.spec}}, 1);
    workload.root().min_pods.reset();
    SetPriority(workload, "", out);
    return workload;
  }

  static void Introduce(const PendingPod& each, Workload& workload) {
    if (!each.fault.empty()) workload.Rule(Verdict::kUndecided, Reason::kInvalidGang, each.fault);
    if (!each.exists || each.pod.index < 0) return;
    workload.input.pod_names[{WithoutFirstCopies(each.pod.group), each.pod.index}] = each.pod.name;
    const auto leaf = workload.leaves.find(StemOf(each.pod.group));
    if (leaf != workload.leaves.end() && each.spec->is_created) ++leaf->second.created;
    if (!each.nominated_node.empty())
      workload.promises.push_back(
          {each.nominated_node, each.spec->leaf.requests, workload.gang().priority});
  }
};

}  // namespace

std::unique_ptr<Dialect> NewLonePodDialect() { return std::make_unique<LonePodDialect>(); }

}  // namespace gangfit::manifests
