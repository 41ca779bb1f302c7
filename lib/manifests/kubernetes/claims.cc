#include "lib/manifests/kubernetes/claims.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/gang.h"
#include "gangfit/limits.h"
#include "gangfit/manifests.h"
#include "gangfit/model.h"
#include "gangfit/origin.h"
#include "gangfit/wire.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/device_policy.h"
#include "lib/manifests/common/dialect.h"
#include "lib/manifests/common/object.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/fields/pod_labels.h"
#include "lib/manifests/fields/pod_spec.h"
#include "lib/scenario/document.h"
#include "re2/re2.h"

namespace gangfit::manifests {
namespace {

// Lists the slices' whole devices on their nodes, gives allocated devices to their pods, and turns
// pending pods' claims into requests. It must finish after the dialects that add workloads.
class DraDialect final : public Dialect {
 public:
  [[nodiscard]] bool Reads(const Object& object) const override {
    return object.api_group == "resource.k8s.io" &&
           (object.kind == "ResourceSlice" || object.kind == "DeviceClass" ||
            object.kind == "ResourceClaim" || object.kind == "ResourceClaimTemplate");
  }

  absl::Status Read(const Object& object, const Value& value, Collection& out) override {
    Document document = object.Open(value);
    const Field spec = document.root()["spec"];
    if (object.kind == "ResourceSlice") {
      ReadSlice(spec.Required(), out);
    } else if (object.kind == "DeviceClass") {
      ReadClass(object.name, spec);
    } else {
      const bool is_template = object.kind == "ResourceClaimTemplate";
      requests_[{object.Qualify(object.name), is_template}] =
          ReadClaimRequest(is_template ? spec["spec"] : spec, *out.options);
      ReadAllocation(object, document.root());
    }
    return document.status();
  }

  void VisitPod(const Object& object, const Field& root, Pod& pod, Collection& /*out*/) override {
    if (!pod.node.empty() && !root["spec"]["resourceClaims"].Items().empty())
      claimants_.insert(object.Qualify(object.name));
  }

  absl::Status Finish(Collection& out) override {
    if (!pools_.empty()) {
      ListDevices(out);
      GiveDevices(out);
    }
    for (Workload& workload : out.workloads) {
      ForEachGroup(workload.root(), [&](Group& leaf, const std::string& path) {
        AddRequests(workload, path, leaf);
      });
    }
    return absl::OkStatus();
  }

 private:
  using PoolName = std::pair<std::string, std::string>;  // with its driver first

  // One device of a ResourceSlice.
  struct SliceDevice {
    Device device;
    std::string node;
    bool is_whole = true;
    std::vector<std::string> counter_sets;  // that it draws on
    bool is_listed = false;                 // on its node
  };

  // The slices of the newest generation of one pool.
  struct DevicePool {
    std::int64_t generation = -1;
    std::int64_t missing = 0;  // slices
    Origin origin;
    std::map<std::string, SliceDevice> devices;  // by name
    std::set<std::string> drawn_on;  // the counter sets that allocated parts of devices use
  };

  // The devices that one ResourceClaim has been given.
  struct ClaimAllocation {
    std::string claim;
    std::string pod;  // the first that it is reserved for
    std::vector<std::pair<PoolName, std::string>> devices;
    Origin origin;
  };

  // What a claim asks for, as counts by device class. A claim that says more than that has none.
  struct ClaimRequest {
    std::map<std::string, std::int64_t> counts;
    bool in_one_domain = false;
  };

  static std::string AttributeOf(const Field& attributes, const std::string& name) {
    const Field whole = attributes[name];
    // An attribute of the driver's own domain may leave that out.
    const std::vector<Field> typed =
        (whole ? whole : attributes[std::string_view(name).substr(name.find('/') + 1)]).Members();
    return typed.empty() ? "" : typed.front().Text();
  }

  // Of a DeviceClass's selectors, only a test of the driver is understood.
  void ReadClass(const std::string& name, const Field& spec) {
    if (spec["extendedResourceName"]) resources_[name] = spec["extendedResourceName"].Text();
    const std::vector<Field> selectors = spec["selectors"].Items();
    std::string driver;
    if (selectors.size() == 1 &&
        RE2::FullMatch(selectors[0]["cel"]["expression"].Text(),
                       R"(\s*device\.driver\s*==\s*['"]([^'"]+)['"]\s*)", &driver))
      drivers_[name] = driver;
  }

  // Returns the driver whose whole devices make up the class, or nothing if the class may have only
  // some of them. A class that is named after a driver is taken to have them all.
  [[nodiscard]] std::optional<std::string> DriverOf(const std::string& name) const {
    if (drivers_.contains(name)) return drivers_.at(name);
    const auto pool = pools_.lower_bound({name, ""});
    if (pool != pools_.end() && pool->first.first == name) return name;
    return std::nullopt;
  }

  void ReadSlice(const Field& spec, const Collection& out) {
    const Field name = spec["pool"].Required();
    DevicePool& pool = pools_[{spec["driver"].Required().Text(), name["name"].Required().Text()}];
    const std::int64_t generation = name["generation"].Integer().value_or(0);
    if (generation > pool.generation)
      pool = {generation, name["resourceSliceCount"].Integer().value_or(1), spec.origin()};
    if (generation < pool.generation) return;
    --pool.missing;
    for (const Field& item : spec["devices"].Items()) {
      const Field body = item["basic"] ? item["basic"] : item;  // v1beta1 has one more level
      SliceDevice entry{{.id = item["name"].Required().Text()},
                        (body["nodeName"] ? body : spec)["nodeName"].Text()};
      if (!out.options->domain_attribute.empty())
        entry.device.domain = AttributeOf(body["attributes"], out.options->domain_attribute);
      for (const Field& taint : body["taints"].Items())
        entry.device.healthy = entry.device.healthy && taint["effect"].TextView() == "None";
      entry.is_whole = !body["allowMultipleAllocations"].Bool().value_or(false) &&
                       AttributeOf(body["attributes"], "type") != "mig";
      for (const Field& counters : body["consumesCounters"].Items())
        entry.counter_sets.push_back(counters["counterSet"].Text());
      pool.devices[item["name"].Text()] = std::move(entry);
    }
  }

  static std::optional<ClaimRequest> ReadClaimRequest(const Field& spec,
                                                      const InputOptions& options) {
    ClaimRequest claimed;
    for (const Field& request : spec["devices"]["requests"].Items()) {
      const Field exact = request["exactly"] ? request["exactly"] : request;
      if (!exact["deviceClassName"] || !exact["selectors"].Items().empty() ||
          exact["allocationMode"].TextView() == "All" || exact["capacity"])
        return std::nullopt;
      claimed.counts[exact["deviceClassName"].Text()] +=
          exact["count"].Integer(0, limits::kNodeDevices).value_or(1);
    }
    for (const Field& constraint : spec["devices"]["constraints"].Items()) {
      const std::string attribute = constraint["matchAttribute"].Text();
      const bool is_the_domain = attribute == options.domain_attribute ||
                                 attribute.ends_with("/" + options.domain_attribute);
      if (attribute.empty() || !is_the_domain || claimed.counts.size() != 1 ||
          !constraint["requests"].Items().empty())
        return std::nullopt;
      claimed.in_one_domain = true;
    }
    return claimed;
  }

  void ReadAllocation(const Object& object, const Field& root) {
    ClaimAllocation allocation{.claim = object.Qualify(object.name), .origin = root.origin()};
    for (const Field& result : root["status"]["allocation"]["devices"]["results"].Items()) {
      if (!result["adminAccess"].Bool().value_or(false))
        allocation.devices.push_back(
            {{result["driver"].Text(), result["pool"].Text()}, result["device"].Text()});
    }
    for (const Field& user : root["status"]["reservedFor"].Items()) {
      served_.insert(object.Qualify(user["name"].Text()));
      if (allocation.pod.empty()) allocation.pod = object.Qualify(user["name"].Text());
    }
    if (allocation.devices.empty()) return;
    requests_.erase({allocation.claim, false});  // it ties its pods to those devices
    allocations_.push_back(std::move(allocation));
  }

  // Returns the extended resource of the DeviceClass of this name. Without one it goes by custom:
  // "gpu.nvidia.com" has "nvidia.com/gpu".
  [[nodiscard]] std::string ResourceOf(const std::string& name) const {
    const auto known = resources_.find(name);
    if (known != resources_.end()) return known->second;
    const std::size_t dot = name.find('.');
    return dot == std::string::npos ? "dra/" + name
                                    : name.substr(dot + 1) + "/" + name.substr(0, dot);
  }

  SliceDevice* FindDevice(const PoolName& pool, const std::string& name) {
    const auto found = pools_.find(pool);
    return found == pools_.end() || !found->second.devices.contains(name)
               ? nullptr
               : &found->second.devices.at(name);
  }

  void FindDrawnCounters() {
    for (const ClaimAllocation& allocation : allocations_) {
      for (const auto& [pool, name] : allocation.devices) {
        const SliceDevice* const entry = FindDevice(pool, name);
        if (entry == nullptr || entry->is_whole) continue;
        for (const std::string& set : entry->counter_sets) pools_.at(pool).drawn_on.insert(set);
      }
    }
  }

  // Lists the whole devices of each complete pool on their nodes. A device counts as unhealthy
  // while a part of it is in use.
  void ListDevices(Collection& out) {
    FindDrawnCounters();
    std::vector<Node>& nodes = out.nodes.values;
    std::unordered_map<std::string, std::size_t> positions;
    for (std::size_t i = 0; i < nodes.size(); ++i) positions.emplace(nodes[i].name, i);
    std::vector<Resources> counts(nodes.size());
    for (auto& [name, pool] : pools_) {
      if (pool.missing > 0) {
        out.warnings.push_back(
            detail::Format(R"({}: pool "{}" of {} lacks {} of its slices, so it is left out)",
                           pool.origin.ToString(), name.second, name.first, pool.missing));
        continue;
      }
      for (auto& [id, entry] : pool.devices) {
        const auto node = positions.find(entry.node);
        if (!entry.is_whole || node == positions.end()) continue;
        for (const std::string& set : entry.counter_sets)
          entry.device.healthy = entry.device.healthy && !pool.drawn_on.contains(set);
        ListDevice(name, entry, nodes[node->second]);
        ++counts[node->second][entry.device.resource];
      }
    }
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      for (const auto& [resource, count] : counts[i]) {
        std::int64_t& allocatable = nodes[i].allocatable[resource];
        if (allocatable == 0) allocatable = count;
      }
    }
    FindPluginNodes(counts, out);
  }

  // Finds the nodes that have a resource of the slices, but from a device plugin. `listed` has the
  // devices that slices gave each node.
  void FindPluginNodes(const std::vector<Resources>& listed, const Collection& out) {
    std::set<std::string> resources;
    for (const Resources& counts : listed) {
      for (const auto& [resource, count] : counts) resources.insert(resource);
    }
    for (std::size_t i = 0; i < listed.size(); ++i) {
      const Node& node = out.nodes.values[i];
      for (const std::string& resource : resources) {
        if (node.allocatable.contains(resource) && !listed[i].contains(resource))
          plugin_nodes_[resource].push_back(node.name);
      }
    }
  }

  void ListDevice(const PoolName& pool, SliceDevice& entry, Node& node) const {
    Device& device = entry.device;
    device.resource = ResourceOf(pool.first);
    if (std::any_of(node.devices.begin(), node.devices.end(),
                    [&](const Device& other) { return other.id == device.id; }))
      device.id = detail::Format("{}/{}/{}", pool.first, pool.second, device.id);
    node.devices.push_back(device);
    entry.is_listed = true;
  }

  // Gives each allocated device to its pod. A claim whose pod is not running gets a pod record of
  // its own.
  void GiveDevices(Collection& out) {
    std::unordered_map<std::string, std::size_t> positions;
    for (std::size_t i = 0; !allocations_.empty() && i < out.pods.values.size(); ++i) {
      if (out.pods.values[i].state != PodState::kDone)
        positions.emplace(out.pods.values[i].name, i);
    }
    std::vector<Resources> given;  // the devices so far, by the position of their pod
    for (const ClaimAllocation& allocation : allocations_) {
      for (const auto& [pool, name] : allocation.devices) {
        const SliceDevice* const entry = FindDevice(pool, name);
        if (entry == nullptr || !entry->is_listed) continue;
        const std::string pod_name =
            positions.contains(allocation.pod)
                ? allocation.pod
                : detail::Format("claim {} on {}", allocation.claim, entry->node);
        const auto [position, added] = positions.try_emplace(pod_name, out.pods.values.size());
        if (added)
          out.pods.Add({.name = pod_name,
                        .node = entry->node,
                        .requests = {{"pods", 0}},
                        .preemptible = false},
                       allocation.origin);
        Pod& pod = out.pods.values[position->second];
        pod.devices.push_back({entry->device.id});
        std::int64_t& request = pod.requests[entry->device.resource];
        given.resize(out.pods.values.size());
        request = std::max(request, ++given[position->second][entry->device.resource]);
      }
    }
    const auto unknown =
        std::find_if(claimants_.begin(), claimants_.end(),
                     [&](const std::string& pod) { return !served_.contains(pod); });
    if (unknown != claimants_.end())
      out.ignored.push_back(
          detail::Format("the claims of running pods such as {} are not in the input, so their "
                         "devices count as free",
                         *unknown));
  }

  void AddRequests(Workload& workload, const std::string& path, Group& leaf) const {
    const auto own = workload.leaves.find(path);
    if (own == workload.leaves.end()) return;
    for (const ClaimName& claim : own->second.pod->claims) {
      const auto found =
          requests_.find({Qualified(workload.name_space, claim.name), claim.is_template});
      const ClaimRequest* const claimed =
          found != requests_.end() && found->second ? &*found->second : nullptr;
      if (found == requests_.end() && claim.is_template && !claim.name.empty()) {
        workload.NoteRule(path,
                          Missing("ResourceClaimTemplate", claim.name, "resourceclaimtemplates"));
        continue;
      }
      // Several pods that name one claim would share its devices.
      const auto is_known = [&](const auto& count) { return DriverOf(count.first).has_value(); };
      if (claimed == nullptr ||
          !std::all_of(claimed->counts.begin(), claimed->counts.end(), is_known) ||
          (!claim.is_template && (!path.empty() || leaf.pods > 1))) {
        workload.notices.emplace_back(path, claim.notice);
        continue;
      }
      for (const auto& [name, count] : claimed->counts) {
        const std::string driver = DriverOf(name).value_or("");
        leaf.requests[ResourceOf(driver)] += count;
        if (claimed->in_one_domain) ApplyDevicePolicy({{{ResourceOf(driver)}}}, leaf);
        if (const auto nodes = plugin_nodes_.find(ResourceOf(driver)); nodes != plugin_nodes_.end())
          workload.input.request.options.masks.push_back(
              {.group = path,
               .deny = nodes->second,
               .rule = "claim, since a device plugin has their devices"});
      }
    }
  }

  std::map<PoolName, DevicePool> pools_;
  std::map<std::string, std::string> resources_;  // by DeviceClass
  std::map<std::string, std::string> drivers_;    // likewise
  // By resource, the nodes that have it from a device plugin, and so serve no claim.
  std::map<std::string, std::vector<std::string>> plugin_nodes_;
  std::map<std::pair<std::string, bool>, std::optional<ClaimRequest>>
      requests_;  // by name, and whether it is a template
  std::vector<ClaimAllocation> allocations_;
  std::set<std::string> claimants_;  // the running pods that name a claim
  std::set<std::string> served_;     // the pods that a claim is reserved for
};

}  // namespace

std::unique_ptr<Dialect> NewDraDialect() { return std::make_unique<DraDialect>(); }

}  // namespace gangfit::manifests
