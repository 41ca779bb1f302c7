#include "lib/manifests/kueue/workloads.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "gangfit/limits.h"
#include "lib/manifests/common/blueprint.h"
#include "lib/manifests/common/leaves.h"
#include "lib/manifests/common/members.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/common/topologies.h"
#include "lib/manifests/common/workloads.h"
#include "lib/manifests/fields/pod_requests.h"
#include "lib/manifests/kueue/admission.h"
#include "lib/manifests/kueue/topology_requests.h"

namespace gangfit::manifests {
namespace {

constexpr std::string_view kPodGroupLabel = "kueue.x-k8s.io/pod-group-name";

// Gives each pod to the set that its labels name, or else to one with its requests that has room.
void DealPods(const Members& pods, std::vector<PodSet>& sets) {
  std::vector<Resources> requests;
  requests.reserve(sets.size());
  for (const PodSet& set : sets)
    requests.push_back(
        EffectiveRequests(set.pod_template["spec"], set.pod_template["spec"]["status"]));
  for (const Member& pod : pods) {
    const auto rank = [&](std::size_t i) {
      const std::string& name = sets[i].name;
      return std::tuple(pod.labels->Find("kueue.x-k8s.io/podset") == name ||
                            pod.labels->Find("@kueue.x-k8s.io/role-hash") == name,
                        std::ssize(sets[i].members) < sets[i].size(),
                        requests[i] == (pod.spec ? pod.spec->leaf.requests : pod.pod->requests));
    };
    std::size_t best = 0;
    for (std::size_t i = 1; i < sets.size(); ++i) best = rank(i) > rank(best) ? i : best;
    if (!sets.empty()) sets[best].members.push_back(pod);
  }
}

Workload* BuildWorkload(Source& source, const LabelTopologies& topologies) {
  const std::vector<Field> fields = source.root["spec"]["podSets"].Required().Items();
  Blueprint blueprint{.name = source.object.name};
  for (const Field& field : fields) {
    PodSet& set =
        blueprint.sets.emplace_back(PodSet{.name = field["name"] ? field["name"].Text() : "main",
                                           .pod_template = field["template"].Required(),
                                           .pods = ReadCount(field["count"])});
    if (!field["minCount"]) continue;
    set.minimum = std::min(ReadCount(field["minCount"]), set.pods);
    // Kueue settles the size of such a set when it admits it.
    for (const Field& assignment :
         source.root["status"]["admission"]["podSetAssignments"].Items()) {
      if (assignment["name"].TextView() != set.name) continue;
      set.pods = ReadCount(assignment["count"], set.pods);
      set.minimum.reset();
    }
  }
  DealPods(source.pods, blueprint.sets);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    PodSet& set = blueprint.sets[i];
    const Field request = fields[i]["topologyRequest"];
    const TopologyRequest annotated =
        TopologyRequest::OfAnnotations(set.annotations(), blueprint, source);
    const std::int64_t copies = ReadCount(request["subGroupCount"]);
    set.index_label = request["podIndexLabel"].Text();
    if (request["subGroupIndexLabel"] && copies > 1 && set.pods % copies == 0 && !set.minimum)
      std::tie(set.copies, set.pods, set.copy_label) =
          std::tuple(copies, set.pods / copies, request["subGroupIndexLabel"].Text());
    (request ? TopologyRequest::OfWorkload(request) : annotated)
        .ApplyTo(set, blueprint, topologies, source.out);
  }
  Workload* const workload = BuildGang(std::move(blueprint), source);
  source.ReportFaults();
  return workload;
}

class WorkloadReader {
 public:
  WorkloadReader(const KueueQueues& queues, const LabelTopologies& topologies, Collection& out)
      : queues_(&queues),
        topologies_(&topologies),
        out_(&out),
        of_owners_(out),
        of_groups_(PodsBy({kPodGroupLabel, "@kueue.x-k8s.io/workload"}, out)) {
    ForEachPod(out, [&](const Member& pod) { by_name_.emplace(pod.pod->name, pod); });
    for (Workload& workload : out.workloads) {
      gangs_.emplace(workload.name(), &workload);
      gangs_of_objects_.emplace(workload.object, &workload);
    }
  }

  // The pods of one group of a LeaderWorkerSet name their Workload, so those come before its
  // owner's.
  Members PodsOf(const Object& object) {
    if (const auto named = of_groups_.find(object.Qualify(object.name)); named != of_groups_.end())
      return named->second;
    Members pods;
    for (const std::string& owner : out_->owners.Of(object.Key())) {
      const std::string prefix = OwnerKey(object.name_space, "Pod", "");
      const auto pod = owner.starts_with(prefix)
                           ? by_name_.find(object.Qualify(owner.substr(prefix.size())))
                           : by_name_.end();
      const Members more = pod != by_name_.end()                ? Members{pod->second}
                           : gangs_of_objects_.count(owner) > 1 ? Members()
                                                                : of_owners_.Below(owner);
      pods.insert(pods.end(), more.begin(), more.end());
    }
    return pods;
  }

  void Read(const Object& object, const Field& root, const OwnedPods& pods) {
    if (HasEnded(root)) return;
    const Field admission = root["status"]["admission"];
    BookAdmission(admission, *queues_, out_->around.accounts);
    Workload* workload = nullptr;
    bool is_spoken_for = pods.is_taken;
    for (const Member& member : pods.is_taken ? PodsOf(object) : Members()) {
      if (const auto gang = gangs_.find(member.pod->gang); gang != gangs_.end())
        workload = gang->second;
    }
    for (const std::string& owner : out_->owners.Of(object.Key())) {
      is_spoken_for = is_spoken_for || gangs_of_objects_.contains(owner);
      out_->owners.Settle(owner);
      if (gangs_of_objects_.count(owner) != 1) continue;
      workload = gangs_of_objects_.find(owner)->second;
      new_names_[workload->name()] = object.Qualify(object.name);
    }
    Source source(object, root, pods.free, *out_);
    if (!is_spoken_for) workload = BuildWorkload(source, *topologies_);
    if (workload == nullptr) return;
    const Field spec = root["spec"];
    workload->standing.local_queue = spec["queueName"].Text();
    workload->standing.is_admitted = false;
    if (const auto priority = spec["priority"].Integer(INT32_MIN, INT32_MAX))
      SetOwnPriority(*workload, static_cast<std::int32_t>(*priority));
    if (!spec["active"].Bool().value_or(true))
      workload->barred = "gets no quota, as its Workload is not active";
    if (admission) ApplyAdmission(admission, *workload, *out_);
  }

  [[nodiscard]] const std::map<std::string, std::string>& new_names() const { return new_names_; }

 private:
  const KueueQueues* queues_;
  const LabelTopologies* topologies_;
  Collection* out_;
  PodsOfOwners of_owners_;
  PodsByGroup of_groups_;
  std::unordered_map<std::string, Member> by_name_;
  std::unordered_map<std::string, Workload*> gangs_;
  std::unordered_multimap<std::string, Workload*> gangs_of_objects_;
  std::map<std::string, std::string> new_names_;
};

// Gives a leaf of plain pods the level that their annotations ask for.
void ConstrainPods(const PodLabels& labels, const std::string& path, Workload& workload,
                   const LabelTopologies& topologies, const Collection& out) {
  const std::string required = labels.Text("@kueue.x-k8s.io/podset-required-topology");
  const std::string key =
      required.empty() ? labels.Text("@kueue.x-k8s.io/podset-preferred-topology") : required;
  if (labels.Find("@kueue.x-k8s.io/podset-slice-size") ||
      labels.Find("@kueue.x-k8s.io/podset-slice-required-topology-constraints") ||
      labels.Find("@kueue.x-k8s.io/podset-group-name"))
    workload.NoteRule(path, "the slices or the podset-group-name of plain pods");
  if (key.empty()) return;
  const Topology* const topology = topologies.FindWithKey(key, out);
  if (topology == nullptr) {
    workload.NoteRule(path, Missing("Topology with the level", key, "topologies.kueue.x-k8s.io"),
                      required.empty() ? Effect::kNone : Effect::kMayBar);
    return;
  }
  Group& leaf = GroupAt(workload.root(), path);
  leaf.topology = topology->name;
  (required.empty() ? leaf.preferred : leaf.required) = key;
  RequireLevelLabels(*topology, out.nodes.values, leaf);
}

}  // namespace

absl::Status ReadKueueWorkloads(const DeferredObjects& objects, const KueueQueues& queues,
                                const LabelTopologies& topologies, Collection& out) {
  if (objects.empty()) return absl::OkStatus();
  WorkloadReader reader(queues, topologies, out);
  absl::Status status = ForEachWorkload(
      objects, [&](const Object& object) { return reader.PodsOf(object); }, out,
      [&](const Object& object, const Field& root, const OwnedPods& pods) {
        reader.Read(object, root, pods);
      });
  RenameWorkloads(reader.new_names(), out);
  return status;
}

void AddKueuePodGroups(const LabelTopologies& topologies, Collection& out) {
  for (const auto& [object, origin, pods] : ImpliedGroups(kPodGroupLabel, out)) {
    const auto has_ended = [](const Member& member) {
      return member.pod->state == PodState::kDone;
    };
    if (std::all_of(pods.begin(), pods.end(), has_ended)) continue;
    Workload& workload = AddWorkload(object, object.name, origin, out);
    std::int64_t total = 0;
    if (!absl::SimpleAtoi(pods.front().labels->Text("@kueue.x-k8s.io/pod-group-total-count"),
                          &total) ||
        total < 1 || total > limits::kGangPods) {
      workload.NoteRule("", "a pod group with no valid pod-group-total-count");
      total = std::ssize(pods);
    }
    FillGroup(workload, "", workload.root(), pods, total);
    SetPriority(workload, "", out);
    for (const auto& [path, leaf] : workload.leaves)
      ConstrainPods(leaf.labels({}), path, workload, topologies, out);
  }
}

}  // namespace gangfit::manifests
