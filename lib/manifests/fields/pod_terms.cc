#include "lib/manifests/fields/pod_terms.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_join.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/model.h"
#include "lib/manifests/fields/selectors.h"

namespace gangfit::manifests {
namespace {

constexpr std::string_view kAnyAddress = "0.0.0.0";

struct HostPort {
  std::string port;  // as in "80/TCP"
  std::string address;

  [[nodiscard]] std::string Label() const { return "@port " + port; }
  [[nodiscard]] std::string LabelOn(std::string_view on) const {
    return detail::Format("@port {} on {}", port, on);
  }
};

std::vector<HostPort> ReadHostPorts(const Field& spec) {
  std::vector<HostPort> ports;
  const bool host_network = spec["hostNetwork"].Bool().value_or(false);
  // An init container that ends before the pod starts keeps no port.
  std::vector<Field> containers = spec["initContainers"].Items();
  std::erase_if(containers,
                [](const Field& each) { return each["restartPolicy"].TextView() != "Always"; });
  for (const Field& container : spec["containers"].Items()) containers.push_back(container);
  for (const Field& container : containers) {
    for (const Field& port : container["ports"].Items()) {
      std::int64_t number = port["hostPort"].Integer().value_or(0);
      if (number == 0 && host_network) number = port["containerPort"].Integer().value_or(0);
      if (number == 0) continue;
      const std::string_view protocol = port["protocol"].TextView();
      const std::string_view address = port["hostIP"].TextView();
      ports.push_back({detail::Format("{}/{}", number, protocol.empty() ? "TCP" : protocol),
                       std::string(address.empty() ? kAnyAddress : address)});
    }
  }
  return ports;
}

// A port on every address meets that port on any. One on a single address meets that address, and
// every address.
void AddPortTerms(const HostPort& port, std::vector<PodTerm>& terms) {
  const std::vector<std::string> rivals =
      port.address == kAnyAddress
          ? std::vector{port.Label()}
          : std::vector{port.LabelOn(port.address), port.LabelOn(kAnyAddress)};
  for (const std::string& label : rivals) {
    // GCC 12 destroys a nested aggregate twice if a later initialiser throws.
    const PodSelector selector{.labels = {{label, LabelOperator::kExists}},
                               .namespace_selector = AffinityTerm()};
    terms.push_back({true, std::string(kHostnameKey), selector, "hostPort " + port.port});
  }
}

// A selector that is left out selects no pod.
AffinityTerm NoPod() { return {{"@none", LabelOperator::kExists}}; }

PodTerm ReadTerm(const Field& term, bool repels, AffinityTerm (*read)(const Field&)) {
  PodSelector selector{term["labelSelector"] ? read(term["labelSelector"]) : NoPod(),
                       term["namespaces"].Texts()};
  if (term["namespaceSelector"]) selector.namespace_selector = read(term["namespaceSelector"]);
  return {repels, term["topologyKey"].Text(), selector,
          repels ? "required podAntiAffinity" : "required podAffinity"};
}

std::string ReadTopologyKey(const Field& rule) {
  const Field key = rule["topologyKey"].Required();
  if (key && !IsLabelKey(key.TextView())) key.Refuse(R"("{}" is not a label key)", key.TextView());
  return key.Text();
}

bool ReadPolicy(const Field& policy, bool by_default) {
  if (policy && policy.TextView() != "Honor" && policy.TextView() != "Ignore")
    policy.Refuse(R"("{}" is neither Honor nor Ignore)", policy.TextView());
  return policy ? policy.TextView() == "Honor" : by_default;
}

std::string TextOf(const AffinityTerm& term) {
  std::string text;
  for (const LabelRequirement& rule : term)
    text += detail::Format("; {} {} {}", rule.key, static_cast<int>(rule.op),
                           absl::StrJoin(rule.values, ","));
  return text;
}

}  // namespace

PodSelector PodSelector::For(const PodLabels& own) const {
  PodSelector filled{labels, namespaces, namespace_selector};
  for (const std::string& key : same_labels) {
    if (own.Find(key)) filled.labels.push_back({key, LabelOperator::kIn, {own.Text(key)}});
  }
  for (const std::string& key : other_labels) {
    if (own.Find(key)) filled.labels.push_back({key, LabelOperator::kNotIn, {own.Text(key)}});
  }
  if (namespaces.empty() && !namespace_selector) filled.namespaces = {own.Text(kNamespaceKey)};
  return filled;
}

bool PodSelector::Matches(const PodLabels& pod, const Namespaces& known) const {
  if (!pod.Matches(labels)) return false;
  const std::string_view name = pod.Find(kNamespaceKey).value_or("");
  if (std::find(namespaces.begin(), namespaces.end(), name) != namespaces.end()) return true;
  if (!namespace_selector) return false;
  const auto found = known.find(name);
  PodLabels of_namespace = found == known.end() ? PodLabels() : found->second;
  of_namespace.Add("kubernetes.io/metadata.name", name);
  return of_namespace.Matches(*namespace_selector);
}

bool PodSelector::TellsApart(const PodLabels& leaf) const {
  return std::any_of(labels.begin(), labels.end(), [&](const LabelRequirement& rule) {
    return !rule.values.empty() && leaf.Find(rule.key) == kVaries;
  });
}

std::string PodSelector::Text() const {
  return detail::Format("in {}{}{}", absl::StrJoin(namespaces, ","), TextOf(labels),
                        namespace_selector ? " or in" + TextOf(*namespace_selector) : "");
}

std::vector<PodTerm> ReadPodTerms(const Field& spec, IgnoredRules& ignored) {
  std::vector<PodTerm> terms;
  for (const std::string_view key : {"podAffinity", "podAntiAffinity"}) {
    const Field affinity = spec["affinity"][key];
    affinity.AllowOnly({kRequiredAffinity, kPreferredAffinity});
    if (!affinity[kPreferredAffinity].Items().empty())
      ignored.push_back(
          {affinity[kPreferredAffinity], detail::Format("preferred {}", key), Effect::kNone});
    for (const Field& term : affinity[kRequiredAffinity].Items()) {
      IgnoreUnknownKeys(term,
                        {"labelSelector", "namespaces", "namespaceSelector", "topologyKey",
                         "matchLabelKeys", "mismatchLabelKeys"},
                        ignored);
      PodTerm& read = terms.emplace_back(ReadTerm(term, key == "podAntiAffinity", ReadSelector));
      read.key = ReadTopologyKey(term);
      read.selector.same_labels = term["matchLabelKeys"].Texts();
      read.selector.other_labels = term["mismatchLabelKeys"].Texts();
    }
  }
  for (const HostPort& port : ReadHostPorts(spec)) AddPortTerms(port, terms);
  return terms;
}

std::vector<PodTerm> ReadRunningTerms(const Field& spec) {
  std::vector<PodTerm> terms;
  for (const Field& term : spec["affinity"]["podAntiAffinity"][kRequiredAffinity].Items())
    terms.push_back(ReadTerm(term, true, ReadUncheckedSelector));
  return terms;
}

std::vector<SkewLimit> ReadSkewLimits(const Field& spec, IgnoredRules& ignored) {
  std::vector<SkewLimit> limits;
  for (const Field& rule : spec["topologySpreadConstraints"].Items()) {
    const Field when = rule["whenUnsatisfiable"];
    if (when.TextView() == "ScheduleAnyway") {
      ignored.push_back({rule, "ScheduleAnyway topologySpreadConstraints", Effect::kNone});
      continue;
    }
    if (when && when.TextView() != "DoNotSchedule")
      when.Refuse(R"("{}" is neither DoNotSchedule nor ScheduleAnyway)", when.TextView());
    IgnoreUnknownKeys(rule,
                      {"maxSkew", "topologyKey", "whenUnsatisfiable", "labelSelector", "minDomains",
                       "nodeAffinityPolicy", "nodeTaintsPolicy", "matchLabelKeys"},
                      ignored);
    limits.push_back(
        {ReadTopologyKey(rule),
         {.labels = rule["labelSelector"] ? ReadSelector(rule["labelSelector"]) : NoPod(),
          .same_labels = rule["matchLabelKeys"].Texts()},
         rule["maxSkew"].Required().Integer(1, INT32_MAX).value_or(1),
         rule["minDomains"].Integer(1, INT32_MAX).value_or(1),
         ReadPolicy(rule["nodeAffinityPolicy"], true),
         ReadPolicy(rule["nodeTaintsPolicy"], false)});
  }
  return limits;
}

void AddHostPorts(const Field& spec, PodLabels& labels) {
  for (const HostPort& port : ReadHostPorts(spec)) {
    labels.Add(port.Label(), "");
    labels.Add(port.LabelOn(port.address), "");
  }
}

}  // namespace gangfit::manifests
