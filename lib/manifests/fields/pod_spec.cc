#include "lib/manifests/fields/pod_spec.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/gang.h"
#include "gangfit/inventory.h"
#include "gangfit/model.h"
#include "lib/manifests/fields/notices.h"
#include "lib/manifests/fields/pod_requests.h"
#include "lib/manifests/fields/selectors.h"
#include "lib/manifests/fields/shared_gpus.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {
namespace {

// The API server can hold a value that the scheduler cannot parse, such as a bound that is no
// integer. Such a term matches no node, and the others still count.
bool IsParsable(const LabelRequirement& rule) {
  return std::all_of(rule.values.begin(), rule.values.end(), [&](const std::string& value) {
    std::int64_t bound = 0;
    return IsLabelValue(value) && (!IsComparison(rule.op) || absl::SimpleAtoi(value, &bound));
  });
}

void ReadNodeAffinity(const Field& affinity, Group& leaf, IgnoredRules& ignored) {
  affinity.AllowOnly({kRequiredAffinity, kPreferredAffinity});
  if (!affinity[kPreferredAffinity].Items().empty())
    ignored.push_back({affinity[kPreferredAffinity], "preferred nodeAffinity", Effect::kNone});
  leaf.node_affinity = ReadNodeSelector(affinity[kRequiredAffinity]);
}

// A scheduler's own gates only stop the pod until it has placed it.
void ReadGates(const Field& gates, PodTemplate& pod) {
  for (const Field& gate : gates.Items()) {
    const std::string_view name = gate["name"].TextView();
    if (name == "kueue.x-k8s.io/admission") pod.waits_for_kueue = true;
    if (!name.starts_with("kueue.x-k8s.io/") && !name.starts_with("grove.io/") &&
        !name.starts_with("scheduling.volcano.sh/"))
      pod.is_gated = true;
  }
}

// A pod that names its node passes no scheduler. The kubelet still checks its room, its selectors,
// its ports and the taints that evict.
void PinToNode(const std::string& node, PodTemplate& pod) {
  pod.leaf.node_selector[std::string(kNodeNameLabel)] = node;
  pod.leaf.tolerations.push_back(
      {.op = TolerationOperator::kExists, .effect = TaintEffect::kNoSchedule});
  pod.skew_limits.clear();
  std::erase_if(pod.terms, [](const PodTerm& term) { return !term.is_port(); });
  pod.names_its_node = true;
}

void ReadDeviceRequests(const Field& spec, const Field& annotations, PodTemplate& pod) {
  for (const Field& claim : spec["resourceClaims"].Items()) {
    const Field named = claim["resourceClaimName"];
    pod.claims.push_back({named ? named.Text() : claim["resourceClaimTemplateName"].Text(), !named,
                          Notice::Of({claim, "resourceClaims"})});
  }
  if (const Field text = annotations["volcano.sh/device-topology"]) {
    absl::StatusOr<DevicePolicy> policy = ParseDevicePolicy(text.Text());
    if (!policy.ok()) text.Refuse(policy.status());
    if (policy.ok()) pod.device_policy = *std::move(policy);
  }
  pod.gpu_annotations = ReadGpuAnnotations(annotations);
}

// clang-format off
constexpr std::array<std::string_view, 25> kContainerKeys = {
    "args", "command", "env", "envFrom", "image", "imagePullPolicy", "lifecycle", "livenessProbe",
    "name", "ports", "readinessProbe", "resizePolicy", "resources", "restartPolicy",
    "restartPolicyRules", "securityContext", "startupProbe", "stdin", "stdinOnce",
    "terminationMessagePath", "terminationMessagePolicy", "tty", "volumeDevices", "volumeMounts",
    "workingDir"};
// clang-format on

bool IsContainerKey(std::string_view key) {
  return std::find(kContainerKeys.begin(), kContainerKeys.end(), key) != kContainerKeys.end();
}

void IgnoreContainerRules(const Field& container, IgnoredRules& ignored) {
  for (const Field& member : container.Members()) {
    if (!IsContainerKey(member.key())) ignored.push_back(UnknownField(member));
  }
  container["resources"].AllowOnly({"requests", "limits", "claims"});
}

// Any other kind of volume may be tied to some nodes, or conflict with another pod's.
void ReadVolumes(const Field& volumes, PodTemplate& pod, IgnoredRules& ignored) {
  const std::initializer_list<std::string_view> unbound = {
      "name",     "configMap", "secret", "emptyDir", "projected", "downwardAPI",
      "hostPath", "image",     "nfs",    "gitRepo",  "csi"};
  for (const Field& volume : volumes.Items()) {
    for (const Field& source : volume.Members()) {
      if (!source || std::find(unbound.begin(), unbound.end(), source.key()) != unbound.end())
        continue;
      if (source.key() == "persistentVolumeClaim") {
        pod.volumes.push_back({source["claimName"].Required().Text()});
      } else if (source.key() == "ephemeral") {
        VolumeClaim& claim = pod.volumes.emplace_back(VolumeClaim{volume["name"].Text(), true});
        if (const Field name = source["volumeClaimTemplate"]["spec"]["storageClassName"])
          claim.storage_class = name.Text();
      } else {
        ignored.push_back(
            {source, detail::Format("{} volume {}", source.key(), volume["name"].Text())});
      }
    }
  }
}

Container ReadResources(const Field& resources) {
  return {resources["requests"].AsResources(Rounding::kUp),
          resources["limits"].AsResources(Rounding::kUp)};
}

void IgnoreUnknownPodKeys(const Field& spec, IgnoredRules& ignored) {
  // clang-format off
  IgnoreUnknownKeys(spec, {
      "activeDeadlineSeconds", "affinity", "automountServiceAccountToken", "containers",
      "dnsConfig", "dnsPolicy", "enableServiceLinks", "ephemeralContainers", "hostAliases",
      "hostIPC", "hostNetwork", "hostPID", "hostUsers", "hostname", "hostnameOverride",
      "imagePullSecrets", "initContainers", "nodeName", "nodeSelector", "os", "overhead",
      "preemptionPolicy", "priority", "priorityClassName", "readinessGates", "resourceClaims",
      "resources", "restartPolicy", "runtimeClassName", "schedulerName", "schedulingGates",
      "schedulingGroup", "securityContext", "serviceAccount", "serviceAccountName",
      "setHostnameAsFQDN", "shareProcessNamespace", "subdomain", "terminationGracePeriodSeconds",
      "tolerations", "topologySpreadConstraints", "volumes"}, ignored);
  // clang-format on
  // A container's field that has slipped up a level is no new rule, and the API server drops it.
  for (IgnoredRule& rule : ignored) {
    if (IsContainerKey(rule.field.key())) rule.effect = Effect::kNone;
  }
}

}  // namespace

std::vector<AffinityTerm> ReadNodeSelector(const Field& selector) {
  if (!selector) return {};
  selector.AllowOnly({"nodeSelectorTerms"});
  const Field list = selector["nodeSelectorTerms"].Required();
  if (list.Items().empty()) list.Refuse("needs at least one term");
  std::vector<AffinityTerm> terms;
  for (const Field& term : list.Items()) {
    term.AllowOnly({"matchExpressions", "matchFields"});
    AffinityTerm& rules = terms.emplace_back(term["matchExpressions"].AsRequirements());
    CheckRequirements(rules, term["matchExpressions"]);
    const bool is_parsable = std::all_of(rules.begin(), rules.end(), IsParsable);
    for (const LabelRequirement& rule : term["matchFields"].AsRequirements()) {
      if (rule.key != kNodeNameLabel || rule.values.size() != 1 ||
          (rule.op != LabelOperator::kIn && rule.op != LabelOperator::kNotIn))
        term["matchFields"].Refuse("takes only metadata.name, with In or NotIn and one value");
      rules.push_back(rule);
    }
    if (!is_parsable) rules.clear();
  }
  return terms;
}

std::vector<Container> ReadContainers(const Field& spec) {
  std::vector<Container> containers;
  for (const std::string_view key : {"initContainers", "containers"}) {
    for (const Field& field : spec[key].Items()) {
      Container& container = containers.emplace_back(ReadResources(field["resources"]));
      container.is_init = key == "initContainers";
      container.is_sidecar = container.is_init && field["restartPolicy"].TextView() == "Always";
    }
  }
  return containers;
}

PodTemplate ReadReplacementTemplate(const Field& spec, const Field& metadata) {
  PodTemplate pod{.runtime_class = spec["runtimeClassName"].Text(),
                  .priority_class = spec["priorityClassName"].Text(),
                  .never_preempts = spec["preemptionPolicy"].TextView() == "Never",
                  .has_deadline = static_cast<bool>(spec["activeDeadlineSeconds"]),
                  .is_created = static_cast<bool>(metadata["uid"])};
  if (const auto priority = spec["priority"].Integer(INT32_MIN, INT32_MAX))
    pod.priority = static_cast<std::int32_t>(*priority);
  Group& leaf = pod.leaf;
  IgnoredRules ignored;
  IgnoreUnknownPodKeys(spec, ignored);
  if (spec["containers"].Required().Items().empty()) spec["containers"].Refuse("is empty");
  spec["resources"].AllowOnly({"requests", "limits"});
  for (const Field& list : spec["resources"].Members()) {
    for (const Field& entry : list.Members()) {
      if (!IsPodLevel(entry.key()))
        ignored.push_back({entry, detail::Format("pod-level {}", entry.key())});
    }
  }
  leaf.requests = EffectiveRequests(spec, spec["status"]);  // a template has no status
  pod.containers = ReadContainers(spec);
  pod.whole_pod = ReadResources(spec["resources"]);
  pod.overhead = spec["overhead"].AsResources(Rounding::kUp);
  leaf.node_selector = spec["nodeSelector"].AsLabels();
  leaf.tolerations = spec["tolerations"].AsTolerations();

  const Field affinity = spec["affinity"];
  affinity.AllowOnly({"nodeAffinity", "podAffinity", "podAntiAffinity"});
  ReadNodeAffinity(affinity["nodeAffinity"], leaf, ignored);
  pod.terms = ReadPodTerms(spec, ignored);
  pod.skew_limits = ReadSkewLimits(spec, ignored);
  ReadDeviceRequests(spec, metadata["annotations"], pod);
  ReadGates(spec["schedulingGates"], pod);
  for (const char* key : {"initContainers", "containers"}) {
    for (const Field& container : spec[key].Items()) IgnoreContainerRules(container, ignored);
  }
  ReadVolumes(spec["volumes"], pod, ignored);
  for (const IgnoredRule& rule : ignored) pod.ignored.push_back(Notice::Of(rule));
  return pod;
}

PodTemplate ReadPodTemplate(const Field& spec, const Field& metadata) {
  PodTemplate pod = ReadReplacementTemplate(spec, metadata);
  if (!spec["nodeName"].TextView().empty()) PinToNode(spec["nodeName"].Text(), pod);
  return pod;
}

}  // namespace gangfit::manifests
