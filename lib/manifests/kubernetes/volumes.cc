#include "lib/manifests/kubernetes/volumes.h"

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_split.h"
#include "gangfit/detail/base/format.h"
#include "lib/manifests/common/node_rules.h"

namespace gangfit::manifests {
namespace {

// It must finish after the dialects that add workloads.
class VolumeDialect final : public Dialect {
 public:
  [[nodiscard]] bool Reads(const Object& object) const override {
    return object.Is("", "PersistentVolume") || object.Is("", "PersistentVolumeClaim") ||
           object.Is("storage.k8s.io", "StorageClass");
  }

  absl::Status Read(const Object& object, const Value& value, Collection& /*out*/) override {
    Document document = object.Open(value);
    const Field root = document.root();
    if (object.kind == "PersistentVolume") {
      volumes_[object.name] = ReadVolume(root);
      if (!root["spec"]["claimRef"] || root["status"]["phase"].TextView() == "Available")
        classes_with_spares_.insert(ClassOf(root).value_or(""));
    } else if (object.kind == "StorageClass") {
      ReadClass(object.name, root);
    } else {
      claims_[object.Qualify(object.name)] = ReadClaim(root);
    }
    return document.status();
  }

  absl::Status Finish(Collection& out) override {
    for (const Workload& workload : out.workloads) {
      for (const auto& [path, leaf] : workload.leaves) {
        const bool is_one_pod = path.empty() && workload.root().pods == 1;
        for (const VolumeClaim& volume : leaf.pod->volumes)
          users_[Qualified(workload.name_space, volume.name)] += is_one_pod ? 1 : 2;
      }
    }
    for (Workload& workload : out.workloads) {
      for (const auto& [path, leaf] : workload.leaves) {
        for (const VolumeClaim& volume : leaf.pod->volumes) Honour(volume, path, workload, out);
      }
    }
    for (MovableGang& movable : out.around.movables) {
      for (const auto& [path, leaf] : movable.workload.leaves) {
        for (const VolumeClaim& volume : leaf.pod->volumes)
          Honour(volume, path, movable.workload, out, /*is_running=*/true);
      }
    }
    return absl::OkStatus();
  }

 private:
  // Lists of terms. A node must meet one term of each.
  using Reach = std::vector<std::vector<AffinityTerm>>;

  struct Claim {
    std::string volume;
    std::optional<std::string> storage_class;
    std::string selected_node;
    bool is_for_one_pod = false;
    bool is_for_one_node = false;
    bool is_being_deleted = false;
  };

  struct StorageClass {
    bool provisions_on_demand = false;  // where the first pod goes
    std::vector<AffinityTerm> allowed;
  };

  // The scheduler tests a volume's terms on a node's labels alone, so `matchFields` bar no node.
  static std::vector<AffinityTerm> ReadVolumeAffinity(const Field& required) {
    std::vector<AffinityTerm> terms = ReadNodeSelector(required);
    const auto is_a_field = [](const LabelRequirement& rule) { return rule.key == kNodeNameLabel; };
    for (AffinityTerm& term : terms) {
      if (std::erase_if(term, is_a_field) > 0)
        term.push_back({std::string(kNodeNameLabel), LabelOperator::kExists});
    }
    return terms;
  }

  // Older volumes have their zones and regions as labels. Each binds the nodes that have any such
  // label, and a node's new label stands in for an old one that it lacks.
  static void AddZoneLabels(const Field& labels, Reach& reach) {
    constexpr std::string_view kNew = "topology.kubernetes.io/";
    constexpr std::string_view kOld = "failure-domain.beta.kubernetes.io/";
    std::map<std::string, std::string> new_keys;  // by each of the keys
    AffinityTerm unlabelled;
    for (const char* const place : {"zone", "region"}) {
      for (const std::string_view prefix : {kNew, kOld}) {
        const std::string key = std::string(prefix) + place;
        new_keys[key] = std::string(kNew) + place;
        unlabelled.push_back({key, LabelOperator::kDoesNotExist});
      }
    }
    for (const auto& [key, new_key] : new_keys) {
      const std::vector<std::string> listed = absl::StrSplit(labels[key].Text(), "__");
      // The scheduler ignores a list with an empty entry.
      if (std::count(listed.begin(), listed.end(), "") > 0) continue;
      reach.push_back({{{key, LabelOperator::kIn, listed}}, unlabelled});
      if (key != new_key)
        reach.back().push_back(
            {{key, LabelOperator::kDoesNotExist}, {new_key, LabelOperator::kIn, listed}});
    }
  }

  static Reach ReadVolume(const Field& root) {
    Reach reach;
    if (const Field required = root["spec"]["nodeAffinity"]["required"])
      reach.push_back(ReadVolumeAffinity(required));
    AddZoneLabels(root["metadata"]["labels"], reach);
    return reach;
  }

  // Returns the class of a claim or a volume. The old annotation overrides the field.
  static std::optional<std::string> ClassOf(const Field& root) {
    const Field old = root["metadata"]["annotations"]["volume.beta.kubernetes.io/storage-class"];
    const Field name = old ? old : root["spec"]["storageClassName"];
    return name ? std::optional(name.Text()) : std::nullopt;
  }

  static Claim ReadClaim(const Field& root) {
    const Field spec = root["spec"];
    const std::vector<std::string> modes = spec["accessModes"].Texts();
    Claim claim{.volume = spec["volumeName"].Text(),
                .selected_node =
                    root["metadata"]["annotations"]["volume.kubernetes.io/selected-node"].Text(),
                .is_for_one_pod = std::count(modes.begin(), modes.end(), "ReadWriteOncePod") > 0,
                .is_for_one_node = modes == std::vector<std::string>{"ReadWriteOnce"},
                .is_being_deleted = static_cast<bool>(root["metadata"]["deletionTimestamp"])};
    claim.storage_class = ClassOf(root);
    return claim;
  }

  void ReadClass(const std::string& name, const Field& root) {
    StorageClass& read = classes_[name];
    read = {root["volumeBindingMode"].TextView() == "WaitForFirstConsumer" &&
            root["provisioner"].TextView() != "kubernetes.io/no-provisioner"};
    for (const Field& term : root["allowedTopologies"].Items()) {
      AffinityTerm& rules = read.allowed.emplace_back();
      for (const Field& rule : term["matchLabelExpressions"].Items())
        rules.push_back({rule["key"].Text(), LabelOperator::kIn, rule["values"].Texts()});
    }
    if (root["metadata"]["annotations"]["storageclass.kubernetes.io/is-default-class"].TextView() ==
        "true")
      default_class_ = name;
  }

  void Honour(const VolumeClaim& volume, const std::string& path, Workload& workload,
              const Collection& out, bool is_running = false) {
    const std::string name = Qualified(workload.name_space, volume.name);
    Reach reach;
    std::string open;  // the rule that is not evaluated, if any
    if (volume.is_made) {
      open = Follow(name, {.storage_class = volume.storage_class}, reach);
    } else if (const auto claim = claims_.find(name); claim == claims_.end()) {
      open = Missing("PersistentVolumeClaim", name, "persistentvolumeclaims");
    } else if (is_running) {
      open = Follow(name, claim->second, reach);
      // The scheduler would let the pod go, but its volume cannot be attached to a second node.
      if (claim->second.is_for_one_node && out.claims_in_use.count(name) > 1)
        open =
            detail::Format("ReadWriteOnce of PersistentVolumeClaim {}, which other pods use", name);
    } else {
      open = Follow(name, claim->second, reach);
      const bool is_shared = users_.at(name) > 1;
      if (claim->second.is_for_one_pod && (is_shared || out.claims_in_use.contains(name)))
        open = detail::Format("ReadWriteOncePod of PersistentVolumeClaim {}, which other pods use",
                              name);
      // Once it is made, its other pods must be able to reach it.
      if (open.empty() && is_shared && claim->second.volume.empty() &&
          claim->second.selected_node.empty())
        open = detail::Format("PersistentVolumeClaim {}, which is not bound and has several pods",
                              name);
    }
    if (!open.empty()) workload.NoteRule(path, open);
    if (!reach.empty() && !nodes_) nodes_.emplace(out.nodes.values);
    for (const std::vector<AffinityTerm>& terms : reach)
      workload.input.request.options.masks.push_back(
          {.group = path, .allow = nodes_->Meeting(terms), .rule = "volume " + volume.name});
  }

  // Sets `reach` to where the claim's volume is or could be. Returns the rule that is not
  // evaluated, or the empty string.
  std::string Follow(const std::string& name, const Claim& claim, Reach& reach) const {
    if (claim.is_being_deleted) reach.push_back({AffinityTerm()});
    if (!claim.volume.empty()) {
      const auto volume = volumes_.find(claim.volume);
      if (volume == volumes_.end())
        return Missing("PersistentVolume", claim.volume, "persistentvolumes");
      reach.insert(reach.end(), volume->second.begin(), volume->second.end());
      return "";
    }
    const std::string class_name = claim.storage_class.value_or(default_class_);
    const auto known = classes_.find(class_name);
    if (known == classes_.end() && claim.storage_class != "")
      return Missing("StorageClass", class_name.empty() ? "for " + name : class_name,
                     "storageclasses");
    if (known == classes_.end() || !known->second.provisions_on_demand)
      return detail::Format("PersistentVolumeClaim {}, which is not bound yet", name);
    // The scheduler binds a spare volume if it can, wherever the class may make new ones.
    if (!known->second.allowed.empty() && claim.selected_node.empty() &&
        classes_with_spares_.contains(class_name))
      return detail::Format("PersistentVolumeClaim {}, which may get a volume that exists", name);
    if (!known->second.allowed.empty()) reach.push_back(known->second.allowed);
    if (!claim.selected_node.empty())
      reach.push_back({{{std::string(kNodeNameLabel), LabelOperator::kIn, {claim.selected_node}}}});
    return "";
  }

  std::map<std::string, Reach> volumes_;
  std::map<std::string, Claim> claims_;
  std::map<std::string, StorageClass> classes_;
  std::set<std::string> classes_with_spares_;  // which have a volume that is not bound
  std::string default_class_;
  std::map<std::string, int> users_;  // by claim: 1 if just one pending pod has it, and else more
  std::optional<NodeRules> nodes_;
};

}  // namespace

std::unique_ptr<Dialect> NewVolumeDialect() { return std::make_unique<VolumeDialect>(); }

}  // namespace gangfit::manifests
