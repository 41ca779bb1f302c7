// A DynamoGraphDeployment has a set for each component, with a copy for each replica of one that
// spans nodes. Once it has made a PodCliqueSet, that stands for it.
#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>

#include "lib/manifests/common/topologies.h"
#include "lib/manifests/fields/patches.h"
#include "lib/manifests/workloads/kinds.h"

namespace gangfit::manifests {
namespace {

constexpr const char* kComponentLabel = "nvidia.com/dynamo-component";

// Dynamo calls a GPU "gpu", and keeps other extended resources under "custom".
void CopyAmounts(const Field& amounts, Value& into) {
  for (const char* name : {"cpu", "memory"}) {
    if (amounts[name]) Replace(At(into, {name}), amounts[name].Copy());
  }
  const std::string gpu = amounts["gpuType"] ? amounts["gpuType"].Text() : "nvidia.com/gpu";
  if (amounts["gpu"]) Replace(At(into, {gpu}), amounts["gpu"].Copy());
  Merge(into, amounts["custom"].Copy());
}

// Puts together the template of a service, as the first version of the kind has them.
Value TemplateOfService(const Field& service) {
  Value pod{.line = service.origin().line};
  Replace(At(pod, {"metadata"}), service["extraPodMetadata"].Copy());
  Merge(At(pod, {"metadata", "labels"}), service["labels"].Copy());
  Merge(At(pod, {"metadata", "annotations"}), service["annotations"].Copy());
  Value main{.line = pod.line};
  for (const char* list : {"requests", "limits"})
    CopyAmounts(service["resources"][list], At(main, {"resources", list}));
  Merge(main, service["extraPodSpec"]["mainContainer"].Copy());
  Replace(At(main, {"name"}), Scalar("main"));
  Value& spec = At(pod, {"spec"});
  for (const Field& field : service["extraPodSpec"].Members()) {
    if (field.key() != "mainContainer") Replace(At(spec, {field.key()}), field.Copy());
  }
  Merge(At(spec, {"containers"}), {.kind = Value::Kind::kList, .children = {main}});
  for (const Field& mount : service["volumeMounts"].Items()) {
    Value volume;
    Replace(At(volume, {"name"}), mount["name"].Copy());
    Replace(At(volume, {"persistentVolumeClaim", "claimName"}), mount["name"].Copy());
    Merge(At(spec, {"volumes"}), {.kind = Value::Kind::kList, .children = {volume}});
  }
  return pod;
}

// The operator fills in the main container of a template that has none.
Value TemplateOfComponent(const Field& component) {
  Value pod = component["podTemplate"].Copy();
  Value main;
  Replace(At(main, {"name"}), Scalar("main"));
  Merge(At(pod, {"spec", "containers"}), {.kind = Value::Kind::kList, .children = {main}});
  return pod;
}

Levels ReadLevels(const Field& constraint, const Field& root_constraint, const Collection& out) {
  const Field domain = constraint["packDomain"];
  if (!domain) return {};
  const Field name = root_constraint[root_constraint["topologyProfile"] ? "topologyProfile"
                                                                        : "clusterTopologyName"];
  const Topology* topology = FindTopology(out, name.TextView());
  if (topology == nullptr) topology = FindStandIn(out);
  if (topology == nullptr) {
    domain.Refuse(
        R"(the input has no topology "{}"; add `kubectl get clustertopologybindings -o yaml`, or give --levels)",
        name.TextView());
    return {};
  }
  if (!FindLevel(*topology, domain.TextView()))
    domain.Refuse(R"("{}" is no level of the topology "{}")", domain.TextView(), topology->name);
  return {topology->name, domain.Text()};
}

PodSet ReadComponent(const std::string& name, const Field& component, Value pod, Source& source) {
  const std::int64_t replicas = ReadCount(component["replicas"]);
  const std::int64_t least = std::min(replicas, ReadCount(component["minAvailable"]));
  PodSet set{.name = name,
             .pod_template = source.Keep(std::move(pod)),
             .pods = replicas,
             .minimum = least,
             .members = source.PodsWith(kComponentLabel, name),
             .labels = {{"nvidia.com/dynamo-graph-deployment-name", source.object.name},
                        {kComponentLabel, name}}};
  Levels& levels = component["multinode"] ? set.copy_levels : set.levels;
  levels = ReadLevels(component["topologyConstraint"], source.root["spec"]["topologyConstraint"],
                      source.out);
  if (component["multinode"]) {
    set.pods = ReadCount(component["multinode"]["nodeCount"], 2);
    set.copies = replicas;
    set.minimum = least * set.pods;
    set.has_whole_copies = true;
  }
  return set;
}

}  // namespace

Blueprints ReadDynamoGraph(Source& source) {
  const Field spec = source.root["spec"].Required();
  Blueprint blueprint{
      .name = source.object.name,
      .levels = ReadLevels(spec["topologyConstraint"], spec["topologyConstraint"], source.out),
      .priority_class = spec["priorityClassName"].Text(),
      .standing = {.kai_queue =
                       source.metadata["annotations"]["nvidia.com/kai-scheduler-queue"].Text()}};
  for (const Field& service : spec["services"].Members())
    blueprint.sets.push_back(
        ReadComponent(std::string(service.key()), service, TemplateOfService(service), source));
  for (const Field& component : spec["components"].Items())
    blueprint.sets.push_back(ReadComponent(component["name"].Required().Text(), component,
                                           TemplateOfComponent(component), source));
  return {blueprint};
}

}  // namespace gangfit::manifests
