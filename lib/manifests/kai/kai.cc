#include "lib/manifests/kai/kai.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>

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
#include "lib/manifests/common/topologies.h"
#include "lib/manifests/common/workloads.h"
#include "lib/manifests/fields/pod_labels.h"
#include "lib/manifests/kai/fractions.h"
#include "lib/manifests/kai/queues.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {
namespace {

// Refuses the field and returns null if there is none of that name.
const Topology* FindKaiTopology(const Field& name, const LabelTopologies& topologies,
                                const Collection& out) {
  const Topology* const topology = topologies.Find(name.Text(), out);
  if (topology == nullptr)
    name.Refuse(
        R"(the input has no topology "{}"; add `kubectl get topologies.kai.scheduler -o yaml`, or give --levels)",
        name.Text());
  return topology;
}

// Turns one PodGroup and its pods into a workload, with a group for each sub-group.
class KaiGroupReader {
 public:
  static void Read(const Object& object, const Field& root, const LabelTopologies& topologies,
                   const Members& pods, Collection& out) {
    const Field spec = root["spec"];
    Workload& workload = AddWorkload(object, object.name, root.origin(), out);
    NotePluginAnnotations(root, workload);
    ReadStatedMoves(root, workload);
    KaiGroupReader reader(topologies, workload, AnyPending(pods), out);
    reader.PartitionPods(spec, pods);
    reader.Fill(spec, "", "", workload.root(), 1);
    if (reader.filled_ < reader.children_.size())
      spec["subGroups"].Refuse("a parent does not exist, or lies below its child");
    if (!DropEmptyGroups(workload.root())) {
      out.warnings.push_back(
          spec.Describe("none of its pods is in a sub-group, so it is left out"));
      out.workload_names.erase(workload.name());
      out.workloads.pop_back();
      return;
    }
    workload.standing = {.kai_queue = spec["queue"].Text(), .is_kais = true};
    if (const std::string_view mode = spec["preemptibility"].TextView(); !mode.empty())
      workload.standing.is_preemptible = mode != "non-preemptible";
    SetPriority(workload, spec["priorityClassName"].Text(), out);
  }

 private:
  KaiGroupReader(const LabelTopologies& topologies, Workload& workload, bool is_pending,
                 const Collection& out)
      : topologies_(&topologies), workload_(&workload), is_pending_(is_pending), out_(&out) {}

  void PartitionPods(const Field& spec, const Members& pods) {
    for (const Field& group : spec["subGroups"].Items()) {
      const Field name = group["name"].Required();
      if (name.TextView().empty() || !pods_.try_emplace(name.Text()).second)
        name.Refuse("is empty or repeated");
      children_.emplace(group["parent"].Text(), group);
    }
    for (const Member& pod : pods)
      pods_[children_.empty() ? "" : pod.labels->Text("kai.scheduler/subgroup-name")].push_back(
          pod);
  }

  // Builds `group` from the sub-group called `name`, or from the whole spec if that is empty.
  void Fill(const Field& field, const std::string& name, const std::string& path, Group& group,
            std::int64_t depth) {
    if (depth > limits::kGangDepth) {
      field.Refuse("it is nested past the limit of {}", limits::kGangDepth);
      return;
    }
    for (auto [child, end] = children_.equal_range(name); child != end; ++child, ++filled_) {
      const std::string own = child->second["name"].Text();
      Fill(child->second, own, ChildPath(path, own), group.groups.emplace_back(Group{.name = own}),
           depth + 1);
    }
    if (group.groups.empty()) {
      FillGroup(*workload_, path, group, pods_[name],
                field["minMember"].Integer(0, limits::kGangPods).value_or(1));
    } else if (const auto minimum = field["minSubGroup"].Integer()) {
      group.min_groups = std::min(*minimum, std::ssize(group.groups));
    }
    if (is_pending_ || workload_->may_move) Constrain(field["topologyConstraint"], group);
  }

  // A topology's name is not inherited, and without one there is no rule.
  void Constrain(const Field& rule, Group& group) const {
    rule.AllowOnly({"topology", "requiredTopologyLevel", "preferredTopologyLevel"});
    const std::string name = rule["topology"].Text();
    if (name.empty()) return;
    if (!is_pending_ && topologies_->Find(name, *out_) == nullptr) {
      if (!rule["requiredTopologyLevel"].TextView().empty())
        workload_->unread_rule = Missing("Topology", name, "topologies.kai.scheduler");
      return;
    }
    const Topology* const topology = FindKaiTopology(rule["topology"], *topologies_, *out_);
    if (topology == nullptr) return;
    group.topology = topology->name;
    group.required = topologies_->LevelOf(rule["requiredTopologyLevel"], name, *topology);
    group.preferred = topologies_->LevelOf(rule["preferredTopologyLevel"], name, *topology);
    RequireLevelLabels(*topology, out_->nodes.values, group);
  }

  const LabelTopologies* topologies_;
  Workload* workload_;
  bool is_pending_;
  const Collection* out_;
  std::multimap<std::string, Field> children_;  // by their parents' names
  std::map<std::string, Members> pods_;         // by sub-group
  std::size_t filled_ = 0;                      // of the children
};

class KaiDialect final : public Dialect {
 public:
  [[nodiscard]] bool Reads(const Object& object) const override {
    return object.Is("kai.scheduler", "Topology") || object.Is("scheduling.run.ai", "PodGroup") ||
           object.Is("scheduling.run.ai", "Queue");
  }

  absl::Status Read(const Object& object, const Value& value, Collection& out) override {
    if (object.kind == "Queue") return queues_.Read(object, value, out);
    if (object.kind == "PodGroup")
      out.pod_groups.emplace(kKaiGroupKey, object.Qualify(object.name));
    object.kind == "Topology" ? topologies_.Add(object, value) : groups_.Add(object, value);
    return absl::OkStatus();
  }

  absl::Status AddTopologies(Collection& out) override { return topologies_.AddTo("KAI", out); }

  // KAI makes a PodGroup of these labels and annotations.
  void Annotate(Source& source, Blueprint& blueprint) const override {
    if (const Field queue = source.Find("labels", "kai.scheduler/queue", blueprint))
      blueprint.standing.kai_queue = queue.Text();
    if (const Field mode = source.Find("labels", "kai.scheduler/preemptibility", blueprint))
      blueprint.standing.is_preemptible = mode.TextView() != "non-preemptible";
    if (const Field name = source.metadata["labels"]["priorityClassName"])
      blueprint.priority_class = name.Text();
    if (const Field minimum = source.metadata["annotations"]["kai.scheduler/batch-min-member"]) {
      blueprint.minimum = ReadCount(minimum);
      blueprint.is_a_gang = true;
    }
    const Field name = source.Find("annotations", "kai.scheduler/topology", blueprint);
    if (name.TextView().empty()) return;
    if (blueprint.RunsWhole() &&
        (!source.out.options->for_moves || topologies_.Find(name.Text(), source.out) == nullptr))
      return;
    const Topology* const topology = FindKaiTopology(name, topologies_, source.out);
    if (topology == nullptr) return;
    blueprint.is_a_gang = true;
    blueprint.honoured.emplace(name.key());
    const auto level = [&](const Field& field) {
      blueprint.honoured.emplace(field.key());
      return topologies_.LevelOf(field, name.Text(), *topology);
    };
    blueprint.levels = {
        topology->name,
        level(source.Find("annotations", "kai.scheduler/topology-required-placement", blueprint)),
        level(source.Find("annotations", "kai.scheduler/topology-preferred-placement", blueprint)),
        true};
  }

  absl::Status Finish(Collection& out) override {
    return ForEachPodGroup(groups_, {kKaiGroupKey}, out,
                           [&](const Object& object, const Field& root, const OwnedPods& pods) {
                             if (HasPods(object, root, pods, out))
                               KaiGroupReader::Read(object, root, topologies_, pods.free, out);
                           });
  }

  void AddShares(Collection& out) override { ShareKaiFractions(out); }

  absl::Status AddQuotas(Collection& out) override {
    queues_.Charge(out);
    return absl::OkStatus();
  }

 private:
  LabelTopologies topologies_;
  DeferredObjects groups_;
  KaiQueues queues_;
};

}  // namespace

std::unique_ptr<Dialect> NewKaiDialect() { return std::make_unique<KaiDialect>(); }

}  // namespace gangfit::manifests
