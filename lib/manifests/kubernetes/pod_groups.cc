#include "lib/manifests/kubernetes/pod_groups.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/limits.h"
#include "lib/manifests/common/leaves.h"
#include "lib/manifests/common/members.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/common/topologies.h"
#include "lib/manifests/common/workloads.h"

namespace gangfit::manifests {
namespace {

constexpr std::string_view kOldCoschedulingKey = "pod-group.scheduling.sigs.k8s.io";
constexpr std::string_view kKoordinator = "gang.scheduling.koordinator.sh/";

std::string ParentOf(const Value& group) {
  const Value* const spec = group.Find("spec");
  const Value* const parent = spec != nullptr ? spec->Find("parentCompositePodGroupName") : nullptr;
  return parent != nullptr ? parent->text : "";
}

// Kubernetes' own groups. A tree of them is one gang.
class NativeGroups {
 public:
  void Add(const Object& object, const Value& value, Collection& out) {
    if (object.kind == "PodGroup")
      out.pod_groups.emplace(kNativeGroupKey, object.Qualify(object.name));
    if (object.kind != "PodGroup") composites_.insert(object.Qualify(object.name));
    all_.Add(object, value);
  }

  absl::Status Finish(Collection& out) {
    if (all_.empty()) return absl::OkStatus();
    pods_ = PodsBy({kNativeGroupKey}, out);
    DeferredObjects roots;
    for (const auto& entry : all_.all()) {
      const auto& [object, value] = entry;
      const std::string parent = object.Qualify(ParentOf(value));
      if (composites_.contains(parent)) {
        children_.emplace(parent, &entry);
      } else {
        roots.Add(object, value);
      }
    }
    const auto pods_of = [&](const Object& root) { return PodsBelow(root, 1); };
    return ForEachWorkload(
        roots, pods_of, out, [&](const Object& object, const Field& root, const OwnedPods& pods) {
          const Field spec = root["spec"];
          const bool has_a_rule = spec["schedulingPolicy"]["gang"] ||
                                  spec["schedulingConstraints"] ||
                                  spec["parentCompositePodGroupName"] || object.kind != "PodGroup";
          if (has_a_rule && HasPods(object, root, pods, out)) AddGang(object, root, out);
        });
  }

 private:
  using Children = std::multimap<std::string, const std::pair<Object, Value>*>;

  [[nodiscard]] std::vector<Children::value_type> ChildrenOf(const Object& object) const {
    const auto [first, end] =
        children_.equal_range(object.kind == "PodGroup" ? "" : object.Qualify(object.name));
    return {first, end};
  }

  Members PodsBelow(const Object& object, std::int64_t depth) {
    Members pods = object.kind == "PodGroup" ? pods_[object.Qualify(object.name)] : Members();
    for (const auto& [parent, child] : ChildrenOf(object)) {
      const Members more =
          depth < limits::kGangDepth ? PodsBelow(child->first, depth + 1) : Members();
      pods.insert(pods.end(), more.begin(), more.end());
    }
    return pods;
  }

  void AddGang(const Object& object, const Field& root, Collection& out) {
    Workload& workload = AddWorkload(object, object.name, root.origin(), out);
    const Field spec = root["spec"];
    Fill(object, spec, "", workload.root(), workload, out);
    if (!DropEmptyGroups(workload.root())) root.Refuse("has no pod");
    if (const Field parent = spec["parentCompositePodGroupName"])
      workload.NoteRule("", Missing("CompositePodGroup", parent.Text(), "compositepodgroups"));
    SetPriority(workload, spec["priorityClassName"].Text(), out);
    if (const auto priority = spec["priority"].Integer(INT32_MIN, INT32_MAX))
      SetOwnPriority(workload, static_cast<std::int32_t>(*priority));
    if (spec["preemptionPolicy"].TextView() == "Never") workload.standing.never_preempts = true;
  }

  void Fill(const Object& object, const Field& spec, const std::string& path, Group& group,
            Workload& workload, Collection& out) {
    const Field gang = spec["schedulingPolicy"]["gang"];
    if (object.kind == "PodGroup") {
      // With no gang policy, each pod starts when it can.
      FillGroup(workload, path, group, AsOwned(pods_[object.Qualify(object.name)], out).free,
                gang ? ReadCount(gang["minCount"].Required()) : 1);
    } else if (std::count(path.begin(), path.end(), '/') + 3 < limits::kGangDepth) {
      for (const auto& [parent, child] : ChildrenOf(object)) {
        Document document = child->first.Open(child->second);
        const std::string& name = child->first.name;
        Fill(child->first, document.root()["spec"], ChildPath(path, name),
             group.groups.emplace_back(Group{.name = name}), workload, out);
        if (!document.status().ok()) spec.Refuse(document.status());
      }
      const std::int64_t needed = gang ? ReadCount(gang["minGroupCount"].Required()) : 1;
      group.min_groups = std::min(needed, std::ssize(group.groups));
      if (needed > std::ssize(group.groups))
        workload.shortfalls[path] =
            detail::Format("needs {} groups, and has {}", needed, group.groups.size());
    }
    const Value mode = spec["disruptionMode"].Copy();
    if (mode.text == "PodGroup" || mode.Find("all") != nullptr)
      workload.standing.restarts_together = true;
    if (const Field claims = spec["resourceClaims"]; !claims.Items().empty())
      NoteIgnored(workload, path, {{claims, "resourceClaims of the group"}});
    for (const Field& rule : spec["schedulingConstraints"]["topology"].Items()) {
      const std::string key = rule["key"].Required().Text();
      const std::optional<std::string> topology = TopologyOfLabel(key, out);
      if (topology && group.required.empty()) {
        std::tie(group.topology, group.required) = std::pair(*topology, key);
      } else {
        NoteIgnored(workload, path, {{rule, "the topology constraint on " + key}});
      }
    }
  }

  DeferredObjects all_;
  std::set<std::string> composites_;
  Children children_;  // by their parents' qualified names
  PodsByGroup pods_;
};

// Notes Koordinator's ties to other gangs and to the network, from a group's annotations or a
// pod's.
void NoteKoordinatorRules(const std::function<std::string(const std::string&)>& annotation,
                          Workload& workload) {
  const std::string groups = annotation(std::string(kKoordinator) + "groups");
  if (absl::StrContains(groups, ',')) workload.NoteRule("", "its Koordinator gang group");
  const std::string network = annotation(std::string(kKoordinator) + "network-topology-spec");
  if (!network.empty())
    workload.NoteRule("", "its Koordinator network topology",
                      absl::StrContains(network, "MustGather") ? Effect::kMayBar : Effect::kNone);
}

class PodGroupDialect final : public Dialect {
 public:
  [[nodiscard]] bool Reads(const Object& object) const override {
    return object.Is("scheduling.k8s.io", "PodGroup") ||
           object.Is("scheduling.k8s.io", "CompositePodGroup") ||
           object.Is("scheduling.k8s.io", "Workload") ||
           object.Is("scheduling.x-k8s.io", "PodGroup") ||
           object.Is("scheduling.sigs.k8s.io", "PodGroup");
  }

  // A Workload holds only the templates of groups, which say it all again.
  absl::Status Read(const Object& object, const Value& value, Collection& out) override {
    if (object.api_group != "scheduling.k8s.io") {
      for (const std::string_view key :
           {kCoschedulingGroupKey, kOldCoschedulingKey, kKoordinatorGroupKey})
        out.pod_groups.emplace(key, object.Qualify(object.name));
      plugins_.Add(object, value);
    } else if (object.kind != "Workload") {
      native_.Add(object, value, out);
    }
    return absl::OkStatus();
  }

  absl::Status Finish(Collection& out) override {
    absl::Status status = native_.Finish(out);
    if (!status.ok()) return status;
    status = ForEachPodGroup(
        plugins_, {kCoschedulingGroupKey, kOldCoschedulingKey, kKoordinatorGroupKey}, out,
        [&](const Object& object, const Field& root, const OwnedPods& pods) {
          if (!HasPods(object, root, pods, out)) return;
          Workload& workload =
              AddGang(object, root.origin(), pods.free, ReadCount(root["spec"]["minMember"]), out);
          NoteKoordinatorRules(
              [&](const std::string& key) { return root["metadata"]["annotations"][key].Text(); },
              workload);
        });
    if (status.ok()) AddAnnotatedGangs(out);
    return status;
  }

 private:
  static Workload& AddGang(const Object& object, const Origin& origin, const Members& pods,
                           std::int64_t minimum, Collection& out) {
    Workload& workload = AddWorkload(object, object.name, origin, out);
    FillGroup(workload, "", workload.root(), pods, minimum);
    SetPriority(workload, "", out);
    return workload;
  }

  // Koordinator's gang needs no object: its pods' annotations can say it all.
  static void AddAnnotatedGangs(Collection& out) {
    for (const auto& [object, origin, pods] : ImpliedGroups(kKoordinatorGroupKey, out)) {
      const PodLabels& labels = *pods.front().labels;
      const auto annotation = [&](const std::string& key) { return labels.Text("@" + key); };
      std::int64_t minimum = 0;
      if (absl::SimpleAtoi(annotation(std::string(kKoordinator) + "min-available"), &minimum) &&
          minimum >= 0 && minimum <= limits::kGangPods)
        NoteKoordinatorRules(annotation, AddGang(object, origin, pods, minimum, out));
    }
  }

  NativeGroups native_;
  DeferredObjects plugins_;
};

}  // namespace

std::unique_ptr<Dialect> NewPodGroupDialect() { return std::make_unique<PodGroupDialect>(); }

}  // namespace gangfit::manifests
