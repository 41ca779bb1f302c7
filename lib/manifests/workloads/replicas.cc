// A Deployment, a ReplicaSet or a StatefulSet is left to its pods. Until it has any, it is one leaf
// that needs all its replicas.
#include <algorithm>
#include <string>

#include "lib/manifests/fields/patches.h"
#include "lib/manifests/fields/selectors.h"
#include "lib/manifests/workloads/kinds.h"

namespace gangfit::manifests {
namespace {

// A pod that was written by hand may name no owner.
bool SelectsAnOrphan(const Field& selector, const Source& source) {
  const AffinityTerm term = ReadUncheckedSelector(selector);
  const auto& label_sets = source.out.around.label_sets;
  return !term.empty() &&
         std::any_of(label_sets.begin(), label_sets.end(), [&](const PodLabels& labels) {
           return labels.Find(kNamespaceKey) == source.object.name_space && labels.Matches(term) &&
                  !labels.Find(kOwnerKey);
         });
}

// Returns the template with a volume for each of a StatefulSet's claim templates.
Field WithClaims(const Field& spec, Source& source) {
  if (spec["volumeClaimTemplates"].Items().empty()) return spec["template"].Required();
  Value pod = spec["template"].Required().Copy();
  for (const Field& claim : spec["volumeClaimTemplates"].Items()) {
    Value volume;
    Replace(At(volume, {"name"}), claim["metadata"]["name"].Copy());
    Replace(At(volume, {"ephemeral", "volumeClaimTemplate"}), claim.Copy());
    Merge(At(pod, {"spec", "volumes"}), {.kind = Value::Kind::kList, .children = {volume}});
  }
  return source.Keep(std::move(pod));
}

}  // namespace

Blueprints ReadReplicas(Source& source) {
  const Field spec = source.root["spec"].Required();
  const std::int64_t replicas = ReadCount(spec["replicas"]);
  if (replicas == 0 || !source.pods.empty() || SelectsAnOrphan(spec["selector"], source)) return {};
  const std::string& name = source.object.name;
  PodSet set{.name = "main", .pod_template = WithClaims(spec, source), .pods = replicas};
  if (source.object.kind == "StatefulSet") {
    set.labels = {{"controller-revision-hash", name}};
    set.index_label = "apps.kubernetes.io/pod-index";
  } else if (source.object.kind == "Deployment") {
    set.labels = {{"pod-template-hash", "of " + name}};
  }
  return {{.name = name, .sets = {set}, .is_one_leaf = true}};
}

}  // namespace gangfit::manifests
