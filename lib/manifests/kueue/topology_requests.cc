#include "lib/manifests/kueue/topology_requests.h"

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gangfit/limits.h"
#include "lib/manifests/common/topologies.h"
#include "lib/manifests/fields/pod_requests.h"

namespace gangfit::manifests {
namespace {

// Returns the slices, with the keys of their labels as their required levels.
std::vector<Slices> ReadSlices(const TopologyRequest& request, const PodSet& set) {
  const auto& [required, preferred, level, size, layers, group] = request;
  std::vector<Slices> slices;
  if (level || size) {
    // A JobSet's slices are its child Jobs unless it says otherwise.
    const std::int64_t pods =
        !size && !set.copy_label.empty() ? set.pods : size.Required().Integer(1).value_or(1);
    slices.push_back({pods, {.required = level.Required().Text()}, level});
  }
  if (layers) slices.clear();
  for (const Field& layer : layers.Items()) {
    layer.AllowOnly({"topology", "size"});
    slices.push_back({layer["size"].Required().Integer(1).value_or(1),
                      {.required = layer["topology"].Required().Text()},
                      layer});
  }
  if (std::cmp_greater_equal(slices.size() + 4, limits::kGangDepth)) {
    layers.Refuse("has more layers than the limit");
    slices.clear();
  }
  return slices;
}

}  // namespace

TopologyRequest TopologyRequest::OfAnnotations(const Field& annotations, Blueprint& blueprint,
                                               Source& source) {
  const auto read = [&](std::string_view key) {
    blueprint.honoured.emplace(key);
    return annotations[key];
  };
  TopologyRequest request{read("kueue.x-k8s.io/podset-required-topology"),
                          read("kueue.x-k8s.io/podset-preferred-topology"),
                          read("kueue.x-k8s.io/podset-slice-required-topology"),
                          read("kueue.x-k8s.io/podset-slice-size"),
                          read("kueue.x-k8s.io/podset-slice-required-topology-constraints"),
                          read("kueue.x-k8s.io/podset-group-name")};
  const Field text = request.layers;
  if (!text) return request;
  if (request.slice_level || request.slice_size)
    text.Refuse("cannot be set beside podset-slice-required-topology or podset-slice-size");
  absl::StatusOr<Value> layers = ParseJson(text.TextView());
  if (!layers.ok()) text.Refuse(layers.status());
  request.layers = source.Keep(std::move(layers).value_or(Value()));
  return request;
}

TopologyRequest TopologyRequest::OfWorkload(const Field& request) {
  return {request["required"],
          request["preferred"],
          request["podSetSliceRequiredTopology"],
          request["podSetSliceSize"],
          request["podsetSliceRequiredTopologyConstraints"],
          request["podSetGroupName"]};
}

void TopologyRequest::ApplyTo(PodSet& set, Blueprint& blueprint, const LabelTopologies& topologies,
                              const Collection& out) const {
  if (required && preferred) preferred.Refuse("cannot be set beside podset-required-topology");
  std::vector<Slices> slices = ReadSlices(*this, set);
  if (!slices.empty() && set.size() % slices[0].size != 0 && blueprint.has_succeeded_in_part) {
    blueprint.ignored.push_back(
        {slices[0].where, "the slicing of a Job that has partly succeeded"});
    slices.clear();
  }
  const Field main = required ? required : preferred;
  if (!main && slices.empty()) return;
  const std::string key = main ? main.Text() : slices[0].levels.required;
  const Field spec = set.pod_template["spec"];
  const std::vector<const Topology*> suitable =
      topologies.FindSuitable(key, EffectiveRequests(spec, spec["status"]), out);
  const Topology* const topology =
      suitable.empty() ? topologies.FindWithKey(key, out) : suitable[0];
  if (topology == nullptr && !blueprint.RunsWhole())
    (main ? main : slices[0].where)
        .Refuse(
            R"(no topology in the input has the level "{}"; add `kubectl get topologies.kueue.x-k8s.io -o yaml`, or give --levels)",
            key);
  if (topology == nullptr) {
    if (required || !slices.empty())
      blueprint.ignored.push_back(
          {set.pod_template, Missing("Topology with the level", key, "topologies.kueue.x-k8s.io")});
    return;
  }
  set.has_other_topologies = suitable.size() > 1;
  set.level_keys = {key};
  Levels levels{topology->name, topologies.LevelOf(required, "", *topology),
                topologies.LevelOf(preferred, "", *topology), true};
  if (group.TextView().empty() || blueprint.is_one_leaf || !set.shared_group.empty()) {
    set.levels = std::move(levels);
  } else {
    std::tie(set.shared_group, set.shared_levels) =
        std::pair("group-" + group.Text(), std::move(levels));
  }
  for (Slices& layer : slices) {
    const std::string& label = set.level_keys.emplace_back(layer.levels.required);
    const std::optional<std::size_t> level = FindLevel(*topology, label);
    if (!level)
      layer.where.Refuse(R"("{}" is no level of the topology "{}")", label, topology->name);
    layer.levels = {topology->name, topology->levels[level.value_or(0)].name};
  }
  set.slices = std::move(slices);
}

}  // namespace gangfit::manifests
