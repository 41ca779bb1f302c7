#include "lib/manifests/dra/dra.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gangfit/detail/base/format.h"
#include "gangfit/detail/base/group_path.h"
#include "lib/manifests/common/device_policy.h"
#include "lib/manifests/common/node_rules.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/common/topologies.h"
#include "lib/manifests/dra/allocations.h"
#include "lib/manifests/dra/claim_specs.h"
#include "lib/manifests/dra/device_classes.h"
#include "lib/manifests/dra/slices.h"

namespace gangfit::manifests {
namespace {

// A DeviceTaintRule. A field that is empty matches any device.
struct TaintRule {
  PoolName pool;
  std::string device;
  Taint taint;

  [[nodiscard]] bool Matches(const PoolName& its_pool, const std::string& name) const {
    const auto allows = [](const std::string& wanted, const std::string& value) {
      return wanted.empty() || wanted == value;
    };
    return allows(pool.first, its_pool.first) && allows(pool.second, its_pool.second) &&
           allows(device, name);
  }
};

// A ComputeDomain spans NVLink only within one clique, though no scheduler keeps it there.
void PreferOneClique(Workload& workload, Collection& out) {
  const std::string key = "nvidia.com/gpu.clique";
  const auto has_rules = [](const Group& group) {
    return !group.topology.empty() || !group.required.empty() || !group.preferred.empty();
  };
  const auto has_it = [&](const Node& node) { return node.labels.contains(key); };
  if (detail::AnyGroup(workload.root(), has_rules) ||
      std::none_of(out.nodes.values.begin(), out.nodes.values.end(), has_it))
    return;
  for (const auto& [path, leaf] : workload.leaves) {
    if (!leaf.pod->terms.empty() || !leaf.pod->skew_limits.empty()) return;
  }
  if (const std::optional<std::string> topology = TopologyOfLabel(key, out))
    std::tie(workload.root().topology, workload.root().preferred) = std::pair(*topology, key);
}

class DraDialect final : public Dialect {
 public:
  [[nodiscard]] bool Reads(const Object& object) const override {
    const auto kinds = {"ResourceSlice", "DeviceClass", "ResourceClaim", "ResourceClaimTemplate",
                        "DeviceTaintRule"};
    return object.Is("resource.nvidia.com", "ComputeDomain") ||
           std::any_of(kinds.begin(), kinds.end(),
                       [&](const char* kind) { return object.Is("resource.k8s.io", kind); });
  }

  absl::Status Read(const Object& object, const Value& value, Collection& /*out*/) override {
    Document document = object.Open(value);
    const Field spec = document.root()["spec"];
    if (object.kind == "ResourceSlice") {
      slices_.Read(spec.Required());
    } else if (object.kind == "DeviceClass") {
      classes_.Read(object.name, spec);
    } else if (object.kind == "DeviceTaintRule") {
      ReadTaintRule(object.name, spec);
    } else if (object.kind == "ComputeDomain") {
      const std::string name =
          object.Qualify(spec["channel"]["resourceClaimTemplate"]["name"].Text());
      templates_.try_emplace(*channels_.insert(name).first,
                             ClaimSpec::OfCount("compute-domain-default-channel.nvidia.com", 1));
    } else if (object.kind == "ResourceClaimTemplate") {
      templates_[object.Qualify(object.name)] = ClaimSpec::Read(spec["spec"]);
    } else {
      claims_[object.Qualify(object.name)] = ClaimSpec::Read(spec);
      allocations_.ReadClaim(object, document.root());
    }
    return document.status();
  }

  void VisitPod(const Object& object, const Field& root, Pod& pod, Collection& /*out*/) override {
    allocations_.VisitPod(object, root, pod);
  }

  absl::Status Finish(Collection& out) override {
    slices_.Locate(out);
    resource_doubts_ = classes_.NameResources(out);
    std::set<std::string> shared;
    for (const Workload& workload : out.workloads) {
      for (const auto& [path, leaf] : workload.leaves) {
        for (const ClaimName& claim : leaf.pod->claims) {
          if (!claim.is_template) shared.insert(Qualified(workload.name_space, claim.name));
        }
      }
    }
    allocations_.Give(shared, slices_, out);
    std::set<std::string> nodes;
    slices_.ForEach([&](const PoolName& /*pool*/, const std::string& /*name*/,
                        const SliceDevice& entry) { nodes.insert(entry.node_name); });
    pod_with_unknown_claims_ = allocations_.PodWithUnknownClaims(nodes);
    for (Workload& workload : out.workloads) {
      for (const auto& [path, leaf] : workload.leaves) AddClaims(path, workload, out);
    }
    for (MovableGang& movable : out.around.movables) {
      for (const auto& [path, leaf] : movable.workload.leaves)
        AddClaims(path, movable.workload, out);
    }
    FinishDevices(out.options->domain_attribute);
    slices_.List(out);
    return absl::OkStatus();
  }

  // Schedulers count claimed devices against quotas in ways of their own.
  absl::Status AddQuotas(Collection& out) override {
    for (Workload& workload : out.workloads) {
      for (const auto& [account, prices] : workload.bill) {
        const Account& quota = out.around.accounts[account];
        if (detail::AnyGroup(workload.root(), [&](const Group& group) {
              return ClaimsResource(group, quota.resource);
            }))
          workload.NoteRule("", "what its claims take of " + quota.title);
      }
    }
    return absl::OkStatus();
  }

 private:
  void ReadTaintRule(const std::string& name, const Field& spec) {
    const Field selector = spec["deviceSelector"];
    const std::optional<Taint> taint = ReadDeviceTaint(spec["taint"]);
    if (!selector || !taint) return;
    const bool is_narrower = selector["deviceClassName"] || !selector["selectors"].Items().empty();
    if (is_narrower) unread_taint_rule_ = name;
    if (!is_narrower)
      taint_rules_.push_back({{selector["driver"].Text(), selector["pool"].Text()},
                              selector["device"].Text(),
                              *taint});
  }

  // Returns the claim that a pod names, or nothing if it is not for the core to serve.
  std::optional<DeviceClaim> Resolve(const ClaimName& named, const std::string& prefix,
                                     const std::string& path, Workload& workload,
                                     std::vector<Notice>& doubts, const Collection& out) {
    const std::string name = Qualified(workload.name_space, named.name);
    const std::map<std::string, ClaimSpec>& specs = named.is_template ? templates_ : claims_;
    if (!specs.contains(name)) {
      doubts.push_back(
          named.name.empty() ? named.notice
          : named.is_template
              ? Notice{Missing("ResourceClaimTemplate", name, "resourceclaimtemplates")}
              : Notice{Missing("ResourceClaim", name, "resourceclaims")});
      return std::nullopt;
    }
    const Allocations::Allocation* const allocation =
        named.is_template ? nullptr : allocations_.Find(name);
    std::vector<Notice> settled;
    std::optional<DeviceClaim> claim =
        specs.at(name).Resolve(prefix, classes_, allocation != nullptr ? settled : doubts);
    if (allocation != nullptr) {
      if (!node_rules_) node_rules_.emplace(out.nodes.values);
      workload.input.request.options.masks.push_back(
          {.group = path,
           .allow = node_rules_->Meeting(allocation->node_terms),
           .rule = "claim " + named.name});
      if (!allocation->is_held) return std::nullopt;
      // Its requests matter only if all its pods are evicted, and then nothing is promised.
      if (!claim)
        claim =
            DeviceClaim{{{.name = prefix, .selector = {{"driver", LabelOperator::kDoesNotExist}}}}};
    }
    if (claim && !named.is_template) claim->shared_as = name;
    return claim;
  }

  // A pod may also ask for a class as a plain resource that is named after it.
  void AddClaimsOfRequests(Group& leaf, std::vector<Notice>& doubts) {
    constexpr std::string_view kOfAClass = "deviceclass.resource.kubernetes.io/";
    for (const auto& [resource, amount] : Resources(leaf.requests)) {
      if (const auto known = resource_doubts_.find(resource);
          known != resource_doubts_.end() && amount > 0)
        doubts.insert(doubts.end(), known->second.begin(), known->second.end());
      if (!resource.starts_with(kOfAClass) || amount == 0) continue;
      leaf.requests.erase(resource);
      const std::string name = resource.substr(kOfAClass.size());
      const auto count = static_cast<std::int32_t>(std::min<std::int64_t>(amount, INT32_MAX));
      if (auto claim = ClaimSpec::OfCount(name, count).Resolve("class:" + name, classes_, doubts))
        leaf.claims.push_back(*std::move(claim));
    }
  }

  void AddClaims(const std::string& path, Workload& workload, Collection& out) {
    Group& leaf = GroupAt(workload.root(), path);
    std::vector<Notice> doubts;
    AddClaimsOfRequests(leaf, doubts);
    std::map<std::pair<std::string, bool>, int> uses;
    for (const ClaimName& named : workload.leaves.at(path).pod->claims) {
      const int nth = ++uses[{named.name, named.is_template}];
      if (!named.is_template && nth > 1) continue;
      // The requests of a shared claim must have the same names in every leaf.
      const bool needs_a_number =
          named.is_template &&
          (nth > 1 || claims_.contains(Qualified(workload.name_space, named.name)));
      const std::string prefix =
          needs_a_number ? detail::Format("{}#{}", named.name, nth) : named.name;
      if (auto claim = Resolve(named, prefix, path, workload, doubts, out))
        leaf.claims.push_back(*std::move(claim));
      if (named.is_template && channels_.contains(Qualified(workload.name_space, named.name)))
        PreferOneClique(workload, out);
    }
    if (!leaf.claims.empty()) AddDoubtsOfCluster(workload, doubts);
    for (const DeviceClaim& claim : leaf.claims) {
      for (const DeviceConstraint& constraint : claim.constraints)
        constrained_.insert(constraint.attribute);
    }
    for (Notice& doubt : doubts) workload.notices.emplace_back(path, std::move(doubt));
  }

  void AddDoubtsOfCluster(const Workload& workload, std::vector<Notice>& doubts) const {
    if (!pod_with_unknown_claims_.empty())
      doubts.push_back(
          {Missing("the claims of the running pod", pod_with_unknown_claims_, "resourceclaims")});
    if (!unread_taint_rule_.empty())
      doubts.push_back({"the selectors of DeviceTaintRule " + unread_taint_rule_});
    for (const auto& [place, pod] : workload.input.pod_names) {
      if (allocations_.IsPartlyServed(pod))
        doubts.push_back(
            {"the devices that " + pod + " has been given already", "", Effect::kEither});
    }
  }

  // Gives the devices their taints, their local domains, and the attributes that constraints read.
  void FinishDevices(const std::string& domain_attribute) {
    slices_.ForEach([&](const PoolName& pool, const std::string& name, SliceDevice& entry) {
      for (const TaintRule& rule : taint_rules_) {
        if (rule.Matches(pool, name)) entry.device.taints.push_back(rule.taint);
      }
      const std::map<std::string, DeviceFacts::Fact>& facts = entry.facts.attributes;
      if (const auto domain = facts.find(entry.facts.FullName(domain_attribute));
          domain != facts.end())
        entry.device.domain = domain->second.text;
      for (const std::string& attribute : constrained_) {
        const auto fact = facts.find(entry.facts.FullName(attribute));
        if (fact == facts.end() || fact->second.type == DeviceFacts::Type::kOther) continue;
        // Values of two types never agree.
        const bool is_text = fact->second.type == DeviceFacts::Type::kString;
        entry.device.attributes[attribute] =
            is_text ? '"' + fact->second.text + '"' : fact->second.text;
      }
    });
  }

  ResourceSlices slices_;
  DeviceClasses classes_{slices_};
  Allocations allocations_;
  std::map<std::string, ClaimSpec> claims_;  // by qualified name, as are the next two
  std::map<std::string, ClaimSpec> templates_;
  std::set<std::string> channels_;  // the templates that ComputeDomains make
  std::vector<TaintRule> taint_rules_;
  std::string unread_taint_rule_;
  std::string pod_with_unknown_claims_;
  std::map<std::string, std::vector<Notice>> resource_doubts_;
  std::set<std::string> constrained_;  // attributes
  std::optional<NodeRules> node_rules_;
};

}  // namespace

std::unique_ptr<Dialect> NewDraDialect() { return std::make_unique<DraDialect>(); }

}  // namespace gangfit::manifests
