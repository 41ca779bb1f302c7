#include "lib/manifests/fields/restart.h"

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "gangfit/detail/base/format.h"
#include "lib/manifests/fields/notices.h"
#include "lib/manifests/fields/pod_labels.h"

namespace gangfit::manifests {
namespace {

constexpr std::string_view kEvictionCost = "scheduling.koordinator.sh/eviction-cost";

// A manifest that was written by hand often leaves out `controller: true`.
std::string ControllerOf(const Field& metadata) {
  std::string controller;
  for (const Field& owner : metadata["ownerReferences"].Items()) {
    const std::string_view version = owner["apiVersion"].TextView();
    const std::string_view kind =
        OwnerKind(version.substr(0, version.find('/')), owner["kind"].TextView());
    if (owner["controller"].Bool().value_or(controller.empty() &&
                                            (KeepsReplicas(kind) || kind == "Job")))
      controller = std::string(kind).append("/").append(owner["name"].TextView());
  }
  return controller;
}

// Karpenter's annotation may also be a duration, which is taken not to have passed.
bool OptsOut(std::string_view key, std::string_view value) {
  if (key == "karpenter.sh/do-not-disrupt" || key == "karpenter.sh/do-not-evict")
    return value != "false";
  return key == "descheduler.alpha.kubernetes.io/prefer-no-eviction" ||
         (key == kSafeToEvict && value == "false") ||
         (key == kEvictionCost && value == "2147483647");
}

void ReadEvictionAnnotations(const Field& annotations, Restart& restart) {
  for (const Field& annotation : annotations.Members()) {
    const std::string_view key = annotation.key();
    if (OptsOut(key, annotation.TextView()))
      restart.stays = detail::Format("its annotation {} keeps it", key);
    if (key == "descheduler.alpha.kubernetes.io/evict" ||
        (key == kSafeToEvict && annotation.TextView() == "true"))
      restart.consents = true;
  }
  const Field own = annotations[kEvictionCost];
  const Field cost = own ? own : annotations["controller.kubernetes.io/pod-deletion-cost"];
  if (cost && !absl::SimpleAtoi(cost.Text(), &restart.stated_cost)) restart.stated_cost = 0;
}

// Returns a volume whose data would stay behind, by the rule of the cluster autoscaler, or the
// empty string.
std::string FindLocalData(const Field& spec, const Field& annotations) {
  for (const Field& volume : spec["volumes"].Items()) {
    const Field scratch = volume["emptyDir"];
    if (!volume["hostPath"] && (!scratch || !scratch["medium"].TextView().empty())) continue;
    const std::vector<std::string> expendable = absl::StrSplit(
        annotations["cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"].Text(), ',');
    if (std::count(expendable.begin(), expendable.end(), volume["name"].Text()) == 0)
      return detail::Format("{} volume {}", scratch ? "emptyDir" : "hostPath",
                            volume["name"].TextView());
  }
  return "";
}

// The webhooks of JobSet and LeaderWorkerSet write the leader's domain into the node selectors of
// the other pods. Their replacements follow the leader to its next domain.
void FollowTheLeader(const Field& metadata, PodTemplate& pod) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 2> kExclusions = {{
      {"alpha.jobset.sigs.k8s.io/exclusive-topology", "jobset.sigs.k8s.io/job-key"},
      {"leaderworkerset.sigs.k8s.io/exclusive-topology", "leaderworkerset.sigs.k8s.io/group-key"},
  }};
  for (const auto& [annotation, label] : kExclusions) {
    const std::string key = metadata["annotations"][annotation].Text();
    const Field group = metadata["labels"][label];
    if (key.empty() || !group || pod.leaf.node_selector.erase(key) == 0) continue;
    PodSelector selector{.labels = {{std::string(label), LabelOperator::kIn, {group.Text()}}}};
    if (label.starts_with("jobset")) selector.namespace_selector.emplace();
    pod.terms.push_back({false, key, std::move(selector), "exclusive topology"});
  }
}

// A rule that is not evaluated is also taken out of the template, which then asks for no more than
// the replacement will.
void FindOpenRules(const Field& metadata, PodTemplate& pod, Restart& restart) {
  for (const Notice& notice : std::exchange(pod.ignored, {})) {
    if (MayBar(notice.effect)) restart.open_rule = notice.rule;
  }
  for (const ClaimName& claim : pod.claims) {
    if (!claim.is_template) restart.open_rule = "the allocation of ResourceClaim " + claim.name;
  }
  std::erase_if(pod.claims, [](const ClaimName& claim) { return !claim.is_template; });
  for (const auto& [key, value] : pod.gpu_annotations) {
    if (key.find("use-gpu") != std::string::npos || key.ends_with("vgpu-mode"))
      restart.open_rule = "annotation " + key;
  }
  bool is_assigned = static_cast<bool>(metadata["labels"]["kueue.x-k8s.io/tas"]);
  for (const Field& annotation : metadata["annotations"].Members()) {
    const std::string_view key = annotation.key();
    if (key.starts_with("kueue.x-k8s.io/podset-") && key.ends_with("-topology")) is_assigned = true;
  }
  if (is_assigned && pod.leaf.node_selector.erase(std::string(kHostnameKey)) > 0)
    restart.open_rule = "Kueue's topology assignment";
  IgnoredRules levels;
  IgnorePlacementAnnotations(metadata["annotations"], levels);
  for (const IgnoredRule& level : levels) {
    if (MayBar(level.effect)) restart.level_rule = level.rule;
  }
}

}  // namespace

bool KeepsReplicas(std::string_view kind) {
  return kind == "ReplicaSet" || kind == "StatefulSet" || kind == "Deployment" ||
         kind == "ReplicationController" || kind == "LeaderWorkerSet" || kind == "PodClique" ||
         kind == "CloneSet";
}

Restart ReadRestart(const Field& root) {
  const Field metadata = root["metadata"];
  Restart restart{ControllerOf(metadata)};
  if (restart.controller.empty()) restart.stays = "it has no controller to make it again";
  ReadEvictionAnnotations(metadata["annotations"], restart);
  if (!restart.stays.empty()) return restart;
  if (const std::string data = FindLocalData(root["spec"], metadata["annotations"]);
      !data.empty() && !restart.consents) {
    restart.stays =
        detail::Format(R"(it would lose its {}, and lacks {}: "true")", data, kSafeToEvict);
    return restart;
  }
  PodTemplate pod = ReadReplacementTemplate(root["spec"], metadata);
  FollowTheLeader(metadata, pod);
  FindOpenRules(metadata, pod, restart);
  restart.spec = std::make_shared<const PodTemplate>(std::move(pod));
  return restart;
}

}  // namespace gangfit::manifests
