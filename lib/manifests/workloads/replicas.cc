// A Deployment, a ReplicaSet or a StatefulSet is left to its pods. Until it has any, it is one leaf
// that needs all its replicas.
#include <algorithm>
#include <string>

#include "gangfit/detail/base/format.h"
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

// Returns the template with a volume for each of a StatefulSet's claim templates. A claim outlives
// its pod, and the pod with its ordinal gets it again.
Field WithClaims(const Field& spec, std::int64_t replicas, Source& source, IgnoredRules& ignored) {
  if (spec["volumeClaimTemplates"].Items().empty()) return spec["template"].Required();
  Value pod = spec["template"].Required().Copy();
  for (const Field& claim : spec["volumeClaimTemplates"].Items()) {
    std::string old;
    for (std::int64_t i = 0; i < replicas && old.empty(); ++i) {
      old = detail::Format("{}-{}-{}", claim["metadata"]["name"].Text(), source.object.name,
                           ReadCount(spec["ordinals"]["start"], 0) + i);
      if (!source.out.owners.Has(OwnerKey(source.object.name_space, "PersistentVolumeClaim", old)))
        old.clear();
    }
    Value volume;
    Replace(At(volume, {"name"}), claim["metadata"]["name"].Copy());
    if (old.empty()) Replace(At(volume, {"ephemeral", "volumeClaimTemplate"}), claim.Copy());
    if (!old.empty() && replicas == 1)
      Replace(At(volume, {"persistentVolumeClaim", "claimName"}), Scalar(old));
    if (!old.empty() && replicas > 1)
      ignored.push_back({claim, "the claims that its pods have already, such as " + old});
    Merge(At(pod, {"spec", "volumes"}), {.kind = Value::Kind::kList, .children = {volume}});
  }
  return source.Keep(std::move(pod));
}

}  // namespace

Blueprints ReadReplicas(Source& source) {
  const Field spec = source.root["spec"].Required();
  const std::int64_t replicas = ReadCount(spec["replicas"]);
  NoteMissingPods(source, replicas);
  if (replicas == 0 || !source.pods.empty() || SelectsAnOrphan(spec["selector"], source)) return {};
  const std::string& name = source.object.name;
  IgnoredRules ignored;
  PodSet set{.name = "main",
             .pod_template = WithClaims(spec, replicas, source, ignored),
             .pods = replicas};
  if (source.object.kind == "StatefulSet") {
    set.labels = {{"controller-revision-hash", name}};
    set.index_label = "apps.kubernetes.io/pod-index";
  } else if (source.object.kind == "Deployment") {
    set.labels = {{"pod-template-hash", "of " + name}};
  }
  return {{.name = name, .sets = {set}, .is_one_leaf = true, .ignored = ignored}};
}

}  // namespace gangfit::manifests
