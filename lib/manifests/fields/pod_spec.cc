#include "lib/manifests/fields/pod_spec.h"

#include <algorithm>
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
#include "gangfit/wire.h"
#include "lib/manifests/fields/notices.h"
#include "lib/manifests/fields/pod_labels.h"
#include "lib/manifests/fields/pod_requests.h"
#include "lib/manifests/fields/selectors.h"
#include "lib/manifests/fields/vgpu.h"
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
  if (!affinity[kPreferredAffinity].Items().empty()) {
    ignored.push_back({affinity[kPreferredAffinity], "preferred nodeAffinity"});
  }
  if (!affinity[kRequiredAffinity]) return;
  affinity[kRequiredAffinity].AllowOnly({"nodeSelectorTerms"});
  const Field terms = affinity[kRequiredAffinity]["nodeSelectorTerms"].Required();
  if (terms.Items().empty()) terms.Refuse("needs at least one term");
  bool admits_all = false;
  for (const Field& term : terms.Items()) {
    term.AllowOnly({"matchExpressions", "matchFields"});
    AffinityTerm rules = term["matchExpressions"].AsRequirements();
    CheckRequirements(rules, term["matchExpressions"]);
    if (!term["matchFields"].Items().empty()) {
      ignored.push_back({term["matchFields"], "nodeAffinity matchFields"});
      // With its only requirements ignored a term admits every node; an empty one would admit none.
      admits_all = admits_all || rules.empty();
    }
    if (!std::all_of(rules.begin(), rules.end(), IsParsable)) rules.clear();
    leaf.node_affinity.push_back(std::move(rules));
  }
  if (admits_all) leaf.node_affinity.clear();
}

void ReadPodAffinity(const Field& affinity, PodTemplate& pod, IgnoredRules& ignored) {
  affinity.AllowOnly({kRequiredAffinity, kPreferredAffinity});
  if (!affinity[kPreferredAffinity].Items().empty())
    ignored.push_back(
        {affinity[kPreferredAffinity], detail::Format("preferred {}", affinity.key())});
  for (const Field& term : affinity[kRequiredAffinity].Items()) {
    const std::string rule = detail::Format("required {}", affinity.key());
    const Field spaces = term["namespaceSelector"];
    if (!term["labelSelector"] || term["topologyKey"].TextView().empty() ||
        !ReadSelector(spaces).empty()) {
      ignored.push_back({term, rule});
      continue;
    }
    pod.terms.push_back({affinity.key() == "podAntiAffinity", term["topologyKey"].Text(),
                         ReadSelector(term["labelSelector"]), term["namespaces"].Texts(),
                         static_cast<bool>(spaces), term["matchLabelKeys"].Texts(),
                         term["mismatchLabelKeys"].Texts(), Notice::Of(term, rule)});
  }
}

// A scheduler's own gates only stop the pod until it has placed it, so only other gates are
// reported.
void IgnoreGates(const Field& gates, IgnoredRules& ignored) {
  const std::vector<Field> items = gates.Items();
  const auto is_a_schedulers = [](const Field& gate) {
    const std::string name = gate["name"].Text();
    return name.starts_with("kueue.x-k8s.io/") || name.starts_with("grove.io/") ||
           name.starts_with("scheduling.volcano.sh/");
  };
  if (!std::all_of(items.begin(), items.end(), is_a_schedulers))
    ignored.push_back({gates, "schedulingGates"});
}

void ReadDeviceRequests(const Field& spec, const Field& annotations, PodTemplate& pod) {
  for (const Field& claim : spec["resourceClaims"].Items()) {
    const Field named = claim["resourceClaimName"];
    pod.claims.push_back({named ? named.Text() : claim["resourceClaimTemplateName"].Text(), !named,
                          Notice::Of(claim, "resourceClaims")});
  }
  if (const Field text = annotations["volcano.sh/device-topology"]) {
    absl::StatusOr<DevicePolicy> policy = ParseDevicePolicy(text.Text());
    if (!policy.ok()) text.Refuse(policy.status());
    if (policy.ok()) pod.device_policy = *std::move(policy);
  }
  if (!TakeVgpuRequests(pod.leaf.requests)) return;
  WirePod wire = ReadWirePod(spec, annotations);
  pod.vgpu_limits = std::move(wire.limits);
  pod.vgpu_init_limits = std::move(wire.init_limits);
  pod.vgpu_annotations = std::move(wire.annotations);
}

void IgnoreContainerRules(const Field& container, IgnoredRules& ignored) {
  IgnoreUnknownKeys(container,
                    {"name",
                     "image",
                     "command",
                     "args",
                     "workingDir",
                     "ports",
                     "envFrom",
                     "env",
                     "resources",
                     "resizePolicy",
                     "restartPolicy",
                     "restartPolicyRules",
                     "volumeMounts",
                     "volumeDevices",
                     "livenessProbe",
                     "readinessProbe",
                     "startupProbe",
                     "lifecycle",
                     "terminationMessagePath",
                     "terminationMessagePolicy",
                     "imagePullPolicy",
                     "securityContext",
                     "stdin",
                     "stdinOnce",
                     "tty"},
                    ignored);
  container["resources"].AllowOnly({"requests", "limits", "claims"});
}

// Any volume but these may be tied to some nodes, or count against a node's attachments.
void IgnoreBoundVolumes(const Field& volumes, IgnoredRules& ignored) {
  const std::initializer_list<std::string_view> unbound = {
      "name",        "configMap", "secret", "emptyDir", "projected",
      "downwardAPI", "hostPath",  "image",  "nfs",      "gitRepo"};
  for (const Field& volume : volumes.Items()) {
    for (const Field& source : volume.Members()) {
      if (!source || std::find(unbound.begin(), unbound.end(), source.key()) != unbound.end())
        continue;
      ignored.push_back(
          {source, detail::Format("{} volume {}", source.key(), volume["name"].Text())});
    }
  }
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
      "securityContext", "serviceAccount", "serviceAccountName", "setHostnameAsFQDN",
      "shareProcessNamespace", "subdomain", "terminationGracePeriodSeconds", "tolerations",
      "topologySpreadConstraints", "volumes"}, ignored);
  // clang-format on
}

}  // namespace

std::vector<std::pair<std::string, Field>> ReadHostPorts(const Field& spec) {
  std::vector<std::pair<std::string, Field>> ports;
  const bool host_network = spec["hostNetwork"].Bool().value_or(false);
  for (const char* key : {"initContainers", "containers"}) {
    for (const Field& container : spec[key].Items()) {
      // One that ends before the pod starts keeps no port.
      if (key[0] == 'i' && container["restartPolicy"].TextView() != "Always") continue;
      for (const Field& port : container["ports"].Items()) {
        std::int64_t number = port["hostPort"].Integer().value_or(0);
        if (number == 0 && host_network) number = port["containerPort"].Integer().value_or(0);
        const std::string protocol = port["protocol"].Text();
        if (number != 0)
          ports.emplace_back(
              detail::Format("{}{}/{}", kPortPrefix, number, protocol.empty() ? "TCP" : protocol),
              port);
      }
    }
  }
  return ports;
}

PodTemplate ReadPodTemplate(const Field& spec, const Field& metadata) {
  PodTemplate pod{.priority_class = spec["priorityClassName"].Text()};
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
  leaf.node_selector = spec["nodeSelector"].AsLabels();
  leaf.tolerations = spec["tolerations"].AsTolerations();

  const Field affinity = spec["affinity"];
  affinity.AllowOnly({"nodeAffinity", "podAffinity", "podAntiAffinity"});
  ReadNodeAffinity(affinity["nodeAffinity"], leaf, ignored);
  ReadPodAffinity(affinity["podAffinity"], pod, ignored);
  ReadPodAffinity(affinity["podAntiAffinity"], pod, ignored);
  for (const auto& [key, port] : ReadHostPorts(spec)) {
    pod.ports.push_back(key);
    pod.terms.push_back({.repels = true,
                         .key = std::string(kHostnameKey),
                         .selector = {{key, LabelOperator::kExists}},
                         .any_namespace = true,
                         .notice = Notice::Of(port, "hostPort " + key.substr(kPortPrefix.size()))});
  }
  ReadDeviceRequests(spec, metadata["annotations"], pod);

  if (const Field spread = spec["topologySpreadConstraints"]; !spread.Items().empty())
    ignored.push_back({spread, "topologySpreadConstraints"});
  IgnoreGates(spec["schedulingGates"], ignored);
  if (!spec["nodeName"].TextView().empty()) ignored.push_back({spec["nodeName"], "nodeName"});
  // A runtime class adds overhead, a node selector and tolerations when the pod is created.
  if (!spec["runtimeClassName"].TextView().empty() && !metadata["uid"])
    ignored.push_back({spec["runtimeClassName"], "runtimeClassName"});
  for (const char* key : {"initContainers", "containers"}) {
    for (const Field& container : spec[key].Items()) IgnoreContainerRules(container, ignored);
  }
  IgnoreBoundVolumes(spec["volumes"], ignored);
  for (const auto& [field, rule] : ignored) pod.ignored.push_back(Notice::Of(field, rule));
  return pod;
}

}  // namespace gangfit::manifests
