// Validates a gang and its options. This runs in every Place, so it builds words only for a fault.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/detail/base/group_path.h"
#include "gangfit/detail/state/convert.h"
#include "gangfit/detail/state/node_filter.h"
#include "gangfit/detail/state/state.h"
#include "gangfit/limits.h"
#include "lib/validate/claims.h"
#include "lib/validate/lifetime.h"
#include "lib/validate/sharing.h"
#include "lib/validate/validate.h"

namespace gangfit::detail {
namespace {

using Fault = std::optional<std::string>;

Fault FaultInMinimum(std::string_view key, std::optional<std::int64_t> minimum,
                     std::int64_t count) {
  if (!minimum || (*minimum >= 0 && *minimum <= count)) return std::nullopt;
  if (*minimum < 0) return Format("{} is {}, and may not be negative", key, *minimum);
  return Format("{} is {}, which is above the count of {}", key, *minimum, count);
}

Fault FaultInRequirement(const LabelRequirement& requirement) {
  const std::vector<std::string>& values = requirement.values;
  const char* fault = nullptr;
  if (requirement.key.empty()) return "nodeAffinity: a requirement has no key";
  if (requirement.op == LabelOperator::kIn || requirement.op == LabelOperator::kNotIn) {
    if (values.empty()) fault = "In and NotIn need values";
  } else if (requirement.op == LabelOperator::kGt || requirement.op == LabelOperator::kLt) {
    if (values.size() != 1 || !ParseInteger(values[0])) fault = "Gt and Lt need one integer";
  } else if (!values.empty()) {
    fault = "Exists and DoesNotExist take no values";
  }
  if (fault == nullptr) return std::nullopt;
  return Format("nodeAffinity on \"{}\": {}", requirement.key, fault);
}

Fault FaultInAffinity(const std::vector<AffinityTerm>& terms) {
  std::int64_t requirements = 0;
  for (const AffinityTerm& term : terms) {
    requirements += std::max<std::int64_t>(1, std::ssize(term));
    for (const LabelRequirement& requirement : term) {
      if (Fault fault = FaultInRequirement(requirement)) return fault;
    }
  }
  if (requirements <= limits::kPodAffinities) return std::nullopt;
  return Format("nodeAffinity: {} requirements are past the limit of {}", requirements,
                limits::kPodAffinities);
}

Fault FaultInTolerations(const std::vector<Toleration>& tolerations) {
  if (std::ssize(tolerations) > limits::kPodTolerations)
    return Format("{} tolerations are past the limit of {}", tolerations.size(),
                  limits::kPodTolerations);
  for (const Toleration& toleration : tolerations) {
    if (toleration.op == TolerationOperator::kExists && !toleration.value.empty()) {
      return Format("the toleration of \"{}\" has both Exists and a value", toleration.key);
    }
  }
  return std::nullopt;
}

Fault FaultInFallbacks(const Gang& gang) {
  for (const Fallback& fallback : gang.away) {
    if (fallback.priority > gang.priority)
      return Format("away: the priority {} is above the gang's own of {}", fallback.priority,
                    gang.priority);
    if (Fault fault = FaultInTolerations(fallback.tolerations)) return "away: " + *fault;
  }
  return std::nullopt;
}

Fault FaultInCandidates(const std::vector<Candidate>& candidates) {
  std::vector<std::string_view> names;
  for (const Candidate& candidate : candidates) {
    if (candidate.cost < 0)
      return Format(R"(candidate "{}": cost is {}, and may not be negative)", candidate.pod,
                    candidate.cost);
    names.emplace_back(candidate.pod);
  }
  if (const auto twice = SortAndFindRepeated(absl::MakeSpan(names)))
    return Format(R"(the candidate "{}" is repeated)", *twice);
  return std::nullopt;
}

Fault FaultInLeaf(const Group& leaf) {
  if (leaf.pods < 1) return Format("pods is {}; a group needs pods or groups", leaf.pods);
  if (leaf.min_groups) return "minGroups is set on a leaf";
  if (Fault fault = FaultInMinimum("minPods", leaf.min_pods, leaf.pods)) return fault;
  for (const auto& request : leaf.requests) {
    if (request.first == kPodsName)
      return R"(requests: "pods" cannot be requested; each pod takes one)";
  }
  if (Fault fault = FaultIn(leaf.requests)) return "requests: " + *fault;
  if (Fault fault = leaf.shares.empty() ? std::nullopt : FaultIn(leaf.shares)) return fault;
  if (Fault fault = FaultInAffinity(leaf.node_affinity)) return fault;
  return FaultInTolerations(leaf.tolerations);
}

Fault FaultInInner(const Group& group) {
  if (group.pods != 0) return "it has both pods and groups";
  if (group.min_pods || !group.requests.empty() || !group.node_selector.empty() ||
      !group.node_affinity.empty() || !group.tolerations.empty()) {
    return "minPods, requests, nodeSelector, nodeAffinity and tolerations belong on a leaf";
  }
  if (!group.shares.empty()) return "share belongs on a leaf";
  if (!group.claims.empty()) return "claims belong on a leaf";
  absl::InlinedVector<std::string_view, 8> names;
  for (const Group& child : group.groups) {
    if (child.name.empty()) return "one of its groups has no name";
    if (child.name.find_first_of("/[]") != std::string::npos) {
      return Format("the group name \"{}\" has a '/', '[' or ']'", child.name);
    }
    names.emplace_back(child.name);
  }
  if (const auto twice = SortAndFindRepeated(absl::MakeSpan(names))) {
    return Format("the group name \"{}\" is repeated", *twice);
  }
  return FaultInMinimum("minGroups", group.min_groups, std::ssize(group.groups));
}

Fault FaultInDeviceRule(std::string_view key, DeviceRule rule) {
  if (rule >= DeviceRule::kNone && rule <= DeviceRule::kRequired) return std::nullopt;
  return Format("{}: unknown rule {}", key, static_cast<int>(rule));
}

Fault FaultInDeviceRules(const Group& group) {
  if (group.device_domain == DeviceRule::kNone && group.fabric == DeviceRule::kNone) {
    if (group.device_resources.empty()) return std::nullopt;
    return "deviceResources is set on a group with neither deviceDomain nor fabric";
  }
  if (Fault fault = FaultInDeviceRule("deviceDomain", group.device_domain)) return fault;
  if (Fault fault = FaultInDeviceRule("fabric", group.fabric)) return fault;
  if (group.device_domain != DeviceRule::kNone && !group.groups.empty()) {
    return "deviceDomain belongs on a leaf";
  }
  absl::InlinedVector<std::string_view, 8> names;
  for (const std::string& resource : group.device_resources) {
    if (resource.empty()) return "deviceResources: a resource has no name";
    if (Fault fault = FaultInDeviceResource(resource)) return "deviceResources: " + *fault;
    names.emplace_back(resource);
  }
  if (const auto twice = SortAndFindRepeated(absl::MakeSpan(names))) {
    return Format(R"(deviceResources: "{}" is repeated)", *twice);
  }
  return std::nullopt;
}

// Walks one gang's groups, parents first, and adds up its pods and copies against the limits.
class GangValidator {
 public:
  // With no trees, the levels and topologies that its rules name are not checked.
  explicit GangValidator(const DomainTrees& trees) : trees_(&trees) {}

  // Checks the group and all below it. `copies` is the most copies that its parent can have.
  absl::Status Visit(const Group& group, std::int64_t copies) {
    path_.push_back({&group, path_.empty() ? trees_->data() : path_.back().tree});
    Fault fault = group.groups.empty() ? FaultInLeaf(group) : FaultInInner(group);
    if (!fault) fault = FaultInGrowth(group, path_.size() == 1);
    if (!fault) fault = FaultInKeys(group, path_.size() == 1);
    if (!fault) fault = FaultInSize(group, copies);
    if (!fault && !trees_->empty()) fault = FaultInRules(group);
    if (!fault) fault = FaultInDeviceRules(group);
    if (!fault && !group.claims.empty()) fault = FaultInClaimsOf(group);
    if (fault) return Invalid("{}: {}", Where(), *fault);
    for (const Group& child : group.groups) {
      if (absl::Status status = Visit(child, copies * MostReplicas(group)); !status.ok())
        return status;
    }
    path_.pop_back();
    return absl::OkStatus();
  }

 private:
  // A group on the path from the root, with the tree in which its levels are looked up.
  struct Step {
    const Group* group;
    const DomainTree* tree;
  };

  Fault FaultInClaimsOf(const Group& leaf) {
    Fault fault = FaultInClaims(leaf.claims);
    for (const DeviceClaim& claim : leaf.claims) {
      for (const DeviceRequest& request : claim.requests) {
        if (!fault) fault = FaultInAffinity({request.selector});
        if (!fault) fault = FaultInTolerations(request.tolerations);
      }
      if (!claim.shared_as.empty() &&
          *shared_claims_.try_emplace(claim.shared_as, &claim).first->second != claim)
        fault = Format(R"(another group has a different claim that is shared as "{}")",
                       claim.shared_as);
    }
    return fault ? Fault("claims: " + *fault) : fault;
  }

  static std::int64_t MostReplicas(const Group& group) {
    return std::max(group.replicas, group.max_replicas);
  }

  [[nodiscard]] std::string Where() const {
    std::string where = Format("gang \"{}\"", path_[0].group->name);
    for (std::size_t i = 1; i < path_.size(); ++i) {
      where += (i == 1 ? ": group \"" : "/") + path_[i].group->name;
    }
    return path_.size() > 1 ? where + '"' : where;
  }

  Fault FaultInSize(const Group& group, std::int64_t copies) {
    if (std::cmp_greater(path_.size(), limits::kGangDepth)) {
      return Format("it is nested past the limit of {}", limits::kGangDepth);
    }
    if (path_.size() == 1 && (group.replicas != 1 || group.min_replicas || group.spread_replicas)) {
      return "replicas, minReplicas and spreadReplicas do not apply to the root";
    }
    if (group.replicas < 1) return Format("replicas is {}, and must be at least 1", group.replicas);
    // Every copy has a pod, so this also keeps the products small.
    const std::int64_t replicas = MostReplicas(group);
    const std::int64_t pods = std::max(group.pods, group.max_pods);
    if (replicas > limits::kGangPods || pods > limits::kGangPods ||
        copies * replicas > limits::kGangPods ||
        (pods_ += copies * replicas * pods) > limits::kGangPods) {
      return Format("it takes the gang past the limit of {} pods", limits::kGangPods);
    }
    if ((copies_ += copies * replicas) > limits::kGangCopies) {
      return Format("it takes the gang past the limit of {} copies", limits::kGangCopies);
    }
    return FaultInMinimum("minReplicas", group.min_replicas, group.replicas);
  }

  Fault FaultInRules(const Group& group) {
    if (!group.topology.empty()) {
      const auto named = std::find_if(trees_->begin(), trees_->end(), [&](const DomainTree& tree) {
        return tree.topology().name == group.topology;
      });
      if (named == trees_->end()) return Format("unknown topology \"{}\"", group.topology);
      path_.back().tree = &*named;
    }
    Fault fault = FaultInSpread("spreadPods", group.spread_pods);
    if (!fault) fault = FaultInSpread("spreadReplicas", group.spread_replicas);
    if (!fault && !group.preferred.empty()) fault = FaultInLevel("preferred", group.preferred);
    if (!fault && !group.required.empty()) fault = FaultInLevel("required", group.required);
    if (!fault && group.exclusive) fault = FaultInLevel("exclusive", group.exclusive->level);
    if (!fault && group.together) fault = FaultInLevel("together", group.together->level);
    if (fault || group.required.empty()) return fault;

    const DomainTree* tree = path_.back().tree;
    for (const Step& above : path_) {
      if (above.tree == tree &&
          tree->FindLevel(above.group->required) > tree->FindLevel(group.required)) {
        return Format(R"(required: "{}" is broader than "{}", which "{}" requires)", group.required,
                      above.group->required, above.group->name);
      }
      const std::optional<Together>& together = above.group->together;
      if (together && above.tree == tree && above.group != &group &&
          tree->FindLevel(together->level) > tree->FindLevel(group.required)) {
        return Format(R"(required: "{}" is broader than "{}", the level of together)",
                      group.required, together->level);
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] Fault FaultInSpread(std::string_view key,
                                    const std::optional<Spread>& spread) const {
    if (!spread) return std::nullopt;
    if (spread->max < 1) return Format("{}: max is {}, and must be at least 1", key, spread->max);
    return FaultInLevel(key, spread->level);
  }

  [[nodiscard]] Fault FaultInLevel(std::string_view key, const std::string& level) const {
    const DomainTree& tree = *path_.back().tree;
    if (tree.FindLevel(level)) return std::nullopt;
    std::string known;
    for (const Level& other : tree.topology().levels)
      known += (known.empty() ? "" : ", ") + other.name;
    return Format(R"({}: unknown level "{}"; topology "{}" has {})", key, level,
                  tree.topology().name, known);
  }

  const DomainTrees* trees_;
  std::map<std::string_view, const DeviceClaim*> shared_claims_;
  absl::InlinedVector<Step, 4> path_;
  std::int64_t pods_ = 0;
  std::int64_t copies_ = 0;
};

Fault FaultInLevel(const NodeMask& mask, const DomainTrees& trees) {
  if (mask.topology.empty() && mask.level.empty()) return std::nullopt;
  for (const DomainTree& tree : trees) {
    if (!mask.topology.empty() && tree.topology().name != mask.topology) continue;
    if (mask.level.empty() || tree.FindLevel(mask.level)) return std::nullopt;
    return Format(R"(names the unknown level "{}")", mask.level);
  }
  return Format(R"(names the unknown topology "{}")", mask.topology);
}

}  // namespace

absl::Status ValidateKeyedLevels(const std::vector<Group>& gangs,
                                 const std::vector<Topology>& topologies) {
  std::optional<State> levels;
  for (const Group& root : gangs) {
    if (!HasKeys(root)) continue;
    if (!levels) levels.emplace().SetTopologies(topologies);
    absl::Status status = GangValidator(levels->trees()).Visit(OutlineOf(root), 1);
    if (!status.ok()) return status;
  }
  return absl::OkStatus();
}

absl::Status ValidateOutline(const Group& root) {
  return GangValidator(DomainTrees()).Visit(OutlineOf(root), 1);
}

absl::Status Validate(const Gang& gang, const PlaceOptions& options, const DomainTrees& trees) {
  const std::string& name = gang.root.name;
  if (name.empty()) return Invalid("a gang has no name");
  if (absl::Status status = GangValidator(trees).Visit(gang.root, 1); !status.ok()) return status;
  if (options.budget < 0) {
    return Invalid("gang \"{}\": budget is {}, and may not be negative", name, options.budget);
  }
  Fault fault = gang.away.empty() ? std::nullopt : FaultInFallbacks(gang);
  std::map<std::string, std::string> owners;
  if (!fault) fault = FaultInOwners(gang.root, name, owners);
  if (!fault) fault = FaultInTimes(gang);
  if (!fault && options.candidates) fault = FaultInCandidates(*options.candidates);
  if (fault) return Invalid(R"(gang "{}": {})", name, *fault);
  if (options.share_policy > SharePolicy::kSpread)
    return Invalid("gang \"{}\": unknown share policy", name);
  const GangPaths paths(gang.root);
  for (const NodeMask& mask : options.masks) {
    if (mask.group.find('[') != std::string::npos) {
      return Invalid(R"(gang "{}": the mask for "{}" names a copy; a mask binds all copies)", name,
                     mask.group);
    }
    if (paths.Find(mask.group) == nullptr) {
      return Invalid(R"(gang "{}": a mask names the unknown group "{}")", name, mask.group);
    }
    if (const Fault level = FaultInLevel(mask, trees))
      return Invalid(R"(gang "{}": a mask {})", name, *level);
  }
  return absl::OkStatus();
}

}  // namespace gangfit::detail
