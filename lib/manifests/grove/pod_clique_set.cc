#include "lib/manifests/grove/pod_clique_set.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/gang.h"
#include "gangfit/limits.h"
#include "gangfit/model.h"
#include "gangfit/origin.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/dialect.h"
#include "lib/manifests/common/leaves.h"
#include "lib/manifests/common/members.h"
#include "lib/manifests/common/object.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/common/topologies.h"
#include "lib/manifests/common/workloads.h"
#include "lib/manifests/fields/notices.h"
#include "lib/manifests/fields/pod_labels.h"
#include "lib/manifests/fields/pod_spec.h"
#include "lib/manifests/grove/topology.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {
namespace {

constexpr const char* kSetLabel = "app.kubernetes.io/part-of";

// Grove's rule for both cliques and scaling groups: 0 < minAvailable <= replicas.
std::int64_t ReadMinAvailable(const Field& field, std::int64_t fallback, std::int64_t replicas) {
  const std::int64_t minimum = field.Integer(1).value_or(fallback);
  if (minimum > replicas) field.Refuse("{} is above replicas, {}", minimum, replicas);
  return minimum;
}

// The replicas of the PodCliques and PodCliqueScalingGroups in the input, by qualified name.
using Scales = std::map<std::string, std::int64_t>;

// Turns one PodCliqueSet into its gangs.
class SetReader {
 public:
  SetReader(const Object* object, const std::set<std::string>* first_design, const Scales* scales,
            Collection* out)
      : object_(object),
        scales_(scales),
        out_(out),
        constraints_(&out->topologies.values, first_design, FindStandIn(*out)) {}

  void Read(const Field& root) {
    const Field spec = root["spec"].Required();
    const Field set = spec["template"].Required();
    IgnoredRules ignored;
    IgnoreUnknownKeys(root, {"apiVersion", "kind", "metadata", "spec", "status"}, ignored);
    IgnoreUnknownKeys(spec, {"replicas", "updateStrategy", "template"}, ignored);
    IgnoreUnknownKeys(set,
                      {"cliques", "cliqueStartupType", "priorityClassName", "headlessServiceConfig",
                       "topologyConstraint", "terminationDelay", "resourceClaimTemplates",
                       "resourceSharing", "podCliqueScalingGroups"},
                      ignored);
    IgnorePlacementAnnotations(root["metadata"]["annotations"], ignored);

    Gang gang;
    priority_class_ = set["priorityClassName"].Text();
    kai_queue_ = root["metadata"]["labels"]["kai.scheduler/queue"].Text();
    ReportIgnored("", set, std::move(ignored));
    gang.root = ReadTree(set);
    constraints_.Finish(gang.root, out_->warnings);

    const std::int64_t replicas = spec["replicas"].Integer(0, limits::kWorkloadGangs).value_or(0);
    if (replicas == 0) {
      out_->warnings.push_back(
          spec["replicas"].Describe("is 0, which is also Grove's default: nothing to place"));
    }
    for (std::int64_t replica = 0; replica < replicas; ++replica) {
      AddGang(gang, replica, root.origin());
    }
  }

 private:
  // What the gangs of all replicas of the set share for one clique.
  struct Clique {
    std::string scaling_group;  // empty if it stands alone
    std::string name;
    PodLabels labels;
    std::shared_ptr<const PodTemplate> pod;
  };

  // Returns the labels that Grove will give the pods of one copy.
  static PodLabels LabelsOf(const Clique& clique, const std::string& set, std::int64_t replica,
                            std::int64_t copy) {
    PodLabels labels = clique.labels;
    std::string owner = detail::Format("{}-{}", set, replica);
    labels.Add(kSetLabel, set);
    labels.Add("app.kubernetes.io/managed-by", "grove-operator");
    labels.Add("grove.io/podcliqueset-replica-index", std::to_string(replica));
    labels.Add("grove.io/podclique-pod-index", kVaries);
    labels.Add("grove.io/podgang", copy == 0 ? owner : kVaries);
    if (!clique.scaling_group.empty()) {
      owner += "-" + clique.scaling_group;
      labels.Add("grove.io/podcliquescalinggroup", owner);
      labels.Add("grove.io/podcliquescalinggroup-replica-index", std::to_string(copy));
      owner += detail::Format("-{}", copy);
    }
    labels.Add("grove.io/podclique", owner + "-" + clique.name);
    return labels;
  }

  void AddGang(Gang gang, std::int64_t replica, const Origin& origin) {
    Workload& workload =
        AddWorkload(*object_, detail::Format("{}-{}", object_->name, replica), origin, *out_);
    gang.root.name = workload.name();
    workload.input.request.gang = std::move(gang);
    workload.notices = notices_;
    workload.standing.kai_queue = kai_queue_;
    for (const std::shared_ptr<const Clique>& clique : cliques_) {
      workload.leaves[ChildPath(clique->scaling_group, clique->name)] = {
          clique->pod,
          [clique, set = object_->name, replica](const std::vector<std::int64_t>& copies) {
            return LabelsOf(*clique, set, replica, copies.front());
          }};
    }
    ForEachGroup(workload.root(), [&](const Group& group, const std::string& path) {
      const auto leaf = workload.leaves.find(path);
      if (leaf != workload.leaves.end() && leaf->second.pod->is_gated)
        NoteShortfall(workload, path, group.min_pods.value_or(group.pods), 0, group.pods);
    });
    Rescale(workload, object_->Qualify(detail::Format("{}-{}", object_->name, replica)));
    KeepAboveNuma(workload, *out_);
    SetPriority(workload, priority_class_, *out_);
  }

  // An autoscaler changes the counts of a scaling group or a clique on their own objects.
  void Rescale(Workload& workload, const std::string& prefix) const {
    for (Group& group : workload.root().groups) {
      std::int64_t& count = group.groups.empty() ? group.pods : group.replicas;
      const auto scale = scales_->find(prefix + "-" + group.name);
      if (scale != scales_->end()) {
        count = std::max(scale->second,
                         (group.groups.empty() ? group.min_pods : group.min_replicas).value_or(1));
      } else if (object_->is_accepted && autoscaled_.contains(group.name)) {
        workload.NoteRule(group.name,
                          Missing("the autoscaled count of", group.name,
                                  group.groups.empty() ? "podcliques" : "podcliquescalinggroups"),
                          Effect::kNone);
      }
    }
  }

  Group ReadTree(const Field& set) {
    Group root;
    const TopologyScope scope = constraints_.Read(set["topologyConstraint"], {}, root);
    const std::vector<Field> cliques = set["cliques"].Required().Items();
    if (cliques.empty()) set["cliques"].Refuse("needs at least one clique");
    for (const Field& clique : cliques) {
      const Field name = clique["name"].Required();
      if (!unclaimed_.emplace(name.Text(), clique).second) name.Refuse("repeated clique name");
    }
    std::set<std::string> names;
    for (const Field& group : set["podCliqueScalingGroups"].Items()) {
      const Field name = group["name"].Required();
      if (!names.insert(name.Text()).second) name.Refuse("repeated scaling group name");
      root.groups.push_back(ReadScalingGroup(group, scope));
    }
    for (const Field& clique : cliques) {
      if (!unclaimed_.contains(clique["name"].Text())) continue;
      root.groups.push_back(ReadClique(clique, "", scope));
    }
    return root;
  }

  Group ReadScalingGroup(const Field& field, const TopologyScope& parent) {
    Group group{.name = field["name"].Text(), .replicas = field["replicas"].Integer(1).value_or(1)};
    if (field["scaleConfig"]) autoscaled_.insert(group.name);
    group.min_replicas = ReadMinAvailable(field["minAvailable"], 1, group.replicas);
    IgnoredRules ignored;
    IgnoreUnknownKeys(field,
                      {"name", "cliqueNames", "annotations", "replicas", "minAvailable",
                       "scaleConfig", "resourceSharing", "topologyConstraint"},
                      ignored);
    ReportIgnored(group.name, field, std::move(ignored));

    const TopologyScope scope = constraints_.Read(field["topologyConstraint"], parent, group);
    const std::vector<Field> members = field["cliqueNames"].Required().Items();
    if (members.empty()) field["cliqueNames"].Refuse("needs at least one clique");
    for (const Field& member : members) {
      const auto clique = unclaimed_.extract(member.Text());
      if (clique.empty()) {
        member.Refuse("the clique \"{}\" is not defined, or already in a scaling group",
                      member.Text());
      } else {
        group.groups.push_back(ReadClique(clique.mapped(), group.name, scope));
      }
    }
    return group;
  }

  Group ReadClique(const Field& field, const std::string& scaling_group,
                   const TopologyScope& parent) {
    const Field spec = field["spec"].Required();
    const auto pod =
        std::make_shared<const PodTemplate>(ReadPodTemplate(spec["podSpec"].Required(), field));
    Group leaf = pod->leaf;
    leaf.name = field["name"].Text();
    leaf.pods =
        std::max<std::int64_t>(spec["replicas"].Integer().value_or(0), 1);  // Grove's 0 is 1
    if (spec["autoScalingConfig"]) autoscaled_.insert(leaf.name);
    leaf.min_pods = ReadMinAvailable(spec["minAvailable"], leaf.pods, leaf.pods);
    constraints_.Read(field["topologyConstraint"], parent, leaf);

    IgnoredRules ignored;
    IgnoreUnknownKeys(
        field, {"name", "labels", "annotations", "topologyConstraint", "resourceSharing", "spec"},
        ignored);
    IgnoreUnknownKeys(
        spec,
        {"roleName", "podSpec", "replicas", "minAvailable", "startsAfter", "autoScalingConfig"},
        ignored);
    cliques_.push_back(std::make_shared<const Clique>(
        Clique{scaling_group, leaf.name, ReadPodLabels(object_->name_space, field, spec["podSpec"]),
               pod}));
    ReportIgnored(ChildPath(scaling_group, leaf.name), field, std::move(ignored));
    return leaf;
  }

  // Records `ignored`, and the rules that a set, a scaling group and a clique can all carry.
  void ReportIgnored(const std::string& path, const Field& field, IgnoredRules ignored) {
    IgnorePlacementAnnotations(field["annotations"], ignored);
    if (const Field sharing = field["resourceSharing"]; !sharing.Items().empty()) {
      ignored.push_back({sharing, "resourceSharing"});
    }
    for (const IgnoredRule& rule : ignored) notices_.emplace_back(path, Notice::Of(rule));
  }

  const Object* object_;
  const Scales* scales_;
  Collection* out_;
  std::string priority_class_;
  std::string kai_queue_;
  std::set<std::string> autoscaled_;  // scaling groups and cliques
  ConstraintReader constraints_;
  std::map<std::string, Field> unclaimed_;  // the cliques that no scaling group has taken
  std::vector<std::shared_ptr<const Clique>> cliques_;
  std::vector<std::pair<std::string, Notice>> notices_;
};

// Returns what follows "<owner>-" in a name that Grove has generated, or nothing if the name starts
// otherwise.
std::optional<std::string> NameAfterOwner(const std::string& owner, const std::string& name) {
  if (!name.starts_with(owner + "-")) return std::nullopt;
  return name.substr(owner.size() + 1);
}

std::optional<std::int32_t> ParseIndex(std::string_view text) {
  std::int32_t index = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), index);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return index;
}

// Grove names a pod's clique "<set>-<r>-<clique>" or "<set>-<r>-<scaling group>-<j>-<clique>",
// and labels the pod with each owner along the way. Returns whether those labels agree.
bool ReadMembership(const Object& object, const Field& root, Pod& pod) {
  const Field labels = root["metadata"]["labels"];
  const std::string gang =
      labels[kSetLabel].Text() + "-" + labels["grove.io/podcliqueset-replica-index"].Text();
  std::string owner = gang;
  std::string path;
  if (const Field scaling_group = labels["grove.io/podcliquescalinggroup"]) {
    const std::optional<std::string> name = NameAfterOwner(owner, scaling_group.Text());
    const std::string copy = labels["grove.io/podcliquescalinggroup-replica-index"].Text();
    if (!name) return false;
    path = detail::Format("{}[{}]/", *name, copy);
    owner = scaling_group.Text() + "-" + copy;
  }
  const std::string clique = labels["grove.io/podclique"].Text();
  const std::optional<std::string> leaf = NameAfterOwner(owner, clique);
  // Without the label, the index is still in the hostname: "<clique's name>-<index>".
  const Field index_label = labels["grove.io/podclique-pod-index"];
  const std::optional<std::int32_t> index = ParseIndex(
      index_label ? index_label.Text()
                  : NameAfterOwner(clique, root["spec"]["hostname"].Text()).value_or(""));
  if (!leaf || !index) return false;
  pod.gang = object.Qualify(gang);
  pod.group = path + *leaf;
  pod.index = *index;
  return true;
}

class GroveDialect final : public Dialect {
 public:
  [[nodiscard]] bool Reads(const Object& object) const override {
    return object.api_group == "grove.io" &&
           (object.kind == "PodCliqueSet" || object.kind == "ClusterTopologyBinding" ||
            object.kind == "ClusterTopology" || object.kind == "PodClique" ||
            object.kind == "PodCliqueScalingGroup");
  }

  absl::Status Read(const Object& object, const Value& value, Collection& out) override {
    Document document = object.Open(value);
    const Field root = document.root();
    if (object.api_version != "v1alpha1") {
      root["apiVersion"].Refuse("\"grove.io/{}\" is not supported; use grove.io/v1alpha1",
                                object.api_version);
    } else if (object.kind == "PodCliqueSet") {
      sets_.Add(object, value);  // its topology may come later
    } else if (object.kind.starts_with("PodClique")) {
      scales_[object.Qualify(object.name)] = ReadCount(root["spec"]["replicas"]);
    } else {
      const bool first_design = object.kind == "ClusterTopology";
      if (first_design) first_design_.insert(object.name);
      out.topologies.Add(
          {.name = object.name, .levels = ReadGroveLevels(root["spec"]["levels"], first_design)},
          root.origin());
    }
    return document.status();
  }

  void VisitPod(const Object& object, const Field& root, Pod& pod, Collection& out) override {
    const Field labels = root["metadata"]["labels"];
    if (!labels["grove.io/podclique"] || ReadMembership(object, root, pod) || pod.node.empty())
      return;
    out.warnings.push_back(labels.Describe(
        "Grove's labels do not say which member this is, so it only takes room on its node"));
  }

  absl::Status Finish(Collection& out) override {
    if (sets_.empty()) return absl::OkStatus();
    const PodsOfOwners pods(out);
    std::map<std::string, std::string> new_names;
    absl::Status status = ForEachWorkload(
        sets_, [&](const Object& object) { return pods.Below(object.Key()); }, out,
        [&](const Object& object, const Field& root, const OwnedPods& /*pods*/) {
          SetReader(&object, &first_design_, &scales_, &out).Read(root);
          out.owners.Settle(object.Key());
          // The set of a DynamoGraphDeployment has one replica, and stands for it.
          for (const std::string& owner : out.owners.Of(object.Key())) {
            const std::string prefix = OwnerKey(object.name_space, "DynamoGraphDeployment", "");
            if (!owner.starts_with(prefix) || !out.owners.Has(owner)) continue;
            out.owners.Settle(owner);
            new_names[object.Qualify(object.name + "-0")] =
                object.Qualify(owner.substr(prefix.size()));
          }
        });
    RenameWorkloads(new_names, out);
    return status;
  }

 private:
  DeferredObjects sets_;
  Scales scales_;
  std::set<std::string> first_design_;  // the topologies that came as a ClusterTopology
};

}  // namespace

std::unique_ptr<Dialect> NewGroveDialect() { return std::make_unique<GroveDialect>(); }

}  // namespace gangfit::manifests
