#include "lib/manifests/grove/pod_gang.h"

#include <map>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>

#include "absl/status/status.h"
#include "gangfit/gang.h"
#include "gangfit/limits.h"
#include "gangfit/model.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/dialect.h"
#include "lib/manifests/common/label_topologies.h"
#include "lib/manifests/common/leaves.h"
#include "lib/manifests/common/members.h"
#include "lib/manifests/common/object.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/common/workloads.h"
#include "lib/manifests/fields/pod_labels.h"
#include "lib/manifests/grove/topology.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {
namespace {

// Turns one PodGang and the pods that it lists into a workload.
class PodGangReader {
 public:
  using PodsByName = std::unordered_map<std::string, Member>;

  static void Read(const Object& object, const Field& root, const PodsByName& pods,
                   Collection& out) {
    const Field spec = root["spec"].Required();
    PodGangReader reader(root, out);
    OwnedPods all;
    for (const Field& group : spec["podgroups"].Items())
      reader.ListPodGroup(object, group, pods, all);
    // A PodCliqueSet in the input already stands for the gang.
    all.is_taken = all.is_taken || out.workload_names.contains(object.Qualify(object.name)) ||
                   out.owners.IsSettled(object.Key());
    if (!HasPods(object, root, all, out)) return;
    reader.is_pending_ = AnyPending(all.free);
    Workload& workload = AddWorkload(object, object.name, root.origin(), out);
    for (const Field& config : spec["topologyConstraintGroupConfigs"].Items())
      reader.AddConfig(workload, config);
    for (const Field& group : spec["podgroups"].Items()) {
      if (reader.unplaced_.contains(group["name"].Text()))
        reader.AddLeaf(workload, group["name"], "", workload.root());
    }
    reader.Constrain(workload, spec, workload.root());
    DropEmptyGroups(workload.root());
    KeepAboveNuma(workload, out);
    SetPriority(workload, spec["priorityClassName"].Text(), out);
  }

 private:
  PodGangReader(const Field& root, const Collection& out)
      : name_(root["metadata"]["annotations"]["grove.io/topology-name"]), out_(&out) {}

  void ListPodGroup(const Object& object, const Field& group, const PodsByName& pods,
                    OwnedPods& all) {
    OwnedPods own;
    for (const Field& reference : group["podReferences"].Items()) {
      const Field name_space = reference["namespace"];
      const auto pod =
          pods.find(Qualified(name_space.TextView().empty() ? object.name_space : name_space.Text(),
                              reference["name"].Required().Text()));
      if (pod == pods.end()) continue;
      if (!listed_.insert(pod->second.pod).second) reference.Refuse("the pod is listed twice");
      AddOwned(*out_, pod->second, own);
      AddOwned(*out_, pod->second, all);
    }
    SortByName(own.free);
    if (!unplaced_.try_emplace(group["name"].Required().Text(), group, std::move(own.free)).second)
      group["name"].Refuse("is repeated");
  }

  void AddConfig(Workload& workload, const Field& config) {
    Group& group =
        workload.root().groups.emplace_back(Group{.name = config["name"].Required().Text()});
    for (const Field& name : config["podGroupNames"].Items())
      AddLeaf(workload, name, group.name, group);
    Constrain(workload, config, group);
  }

  void AddLeaf(Workload& workload, const Field& name, const std::string& above, Group& parent) {
    auto entry = unplaced_.extract(name.Text());
    if (!entry) {
      name.Refuse(R"(the pod group "{}" is not defined, or is in another config)", name.Text());
      return;
    }
    auto& [field, pods] = entry.mapped();
    Group& leaf = parent.groups.emplace_back(Group{.name = name.Text()});
    FillGroup(workload, ChildPath(above, leaf.name), leaf, std::move(pods),
              field["minReplicas"].Integer(0, limits::kGangPods).value_or(0));
    Constrain(workload, field, leaf);
  }

  // Levels go by their keys, so without a name any topology that has the key will do.
  void Constrain(Workload& workload, const Field& owner, Group& group) const {
    const Field pack = owner["topologyConstraint"]["packConstraint"];
    pack.AllowOnly({"required", "preferred"});
    const std::string key =
        pack[pack["required"].TextView().empty() ? "preferred" : "required"].Text();
    if (key.empty() || (!is_pending_ && !workload.may_move)) return;
    const LabelTopologies none;
    const Topology* const topology =
        name_.TextView().empty() ? none.FindWithKey(key, *out_) : none.Find(name_.Text(), *out_);
    if (topology == nullptr && !is_pending_) {
      if (!pack["required"].TextView().empty())
        workload.unread_rule = Missing("a topology with the level", key, "clustertopologybindings");
      return;
    }
    if (topology == nullptr) {
      pack.Refuse(
          "the input does not have its topology; add `kubectl get clustertopologybindings -o "
          "yaml`, or give --levels");
      return;
    }
    group.topology = topology->name;
    group.required = none.LevelOf(pack["required"], "", *topology);
    group.preferred = none.LevelOf(pack["preferred"], "", *topology);
  }

  Field name_;  // of its topology
  const Collection* out_;
  bool is_pending_ = false;
  std::set<const Pod*> listed_;
  std::map<std::string, std::pair<Field, Members>>
      unplaced_;  // the pod groups that are not in the tree yet
};

class PodGangDialect final : public Dialect {
 public:
  [[nodiscard]] bool Reads(const Object& object) const override {
    return object.Is("scheduler.grove.io", "PodGang");
  }

  absl::Status Read(const Object& object, const Value& value, Collection& /*out*/) override {
    gangs_.Add(object, value);
    return absl::OkStatus();
  }

  absl::Status Finish(Collection& out) override {
    PodGangReader::PodsByName pods;
    if (!gangs_.empty())
      ForEachPod(out, [&](const Member& member) { pods.emplace(member.pod->name, member); });
    return ForEachPodGroup(
        gangs_, {"grove.io/podgang"}, out,
        [&](const Object& object, const Field& root, const OwnedPods& /*labelled*/) {
          PodGangReader::Read(object, root, pods, out);
        });
  }

 private:
  DeferredObjects gangs_;
};

}  // namespace

std::unique_ptr<Dialect> NewPodGangDialect() { return std::make_unique<PodGangDialect>(); }

}  // namespace gangfit::manifests
