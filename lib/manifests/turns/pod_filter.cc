#include "lib/manifests/turns/pod_filter.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "gangfit/detail/base/format.h"

namespace gangfit::manifests {
namespace {

// Returns the nodes whose pods count for the limit. Each has the labels of all the pod's limits.
std::vector<bool> EligibleNodes(const SkewLimit& limit, const PodTemplate& pod, const Group& leaf,
                                Occupancy& occupancy) {
  Group rules{.tolerations = limit.honours_taints ? leaf.tolerations : std::vector{EveryTaint()}};
  if (limit.honours_affinity)
    std::tie(rules.node_selector, rules.node_affinity) =
        std::tie(leaf.node_selector, leaf.node_affinity);
  std::vector<bool> eligible = occupancy.node_rules().Admitting(rules);
  for (const SkewLimit& each : pod.skew_limits) {
    const LabelDomains& domains = occupancy.DomainsOf(each.key);
    for (std::size_t node = 0; node < eligible.size(); ++node) {
      if (domains.of_node[node] == LabelDomains::kNone) eligible[node] = false;
    }
  }
  return eligible;
}

PodFilter::Skew SkewOf(const SkewLimit& limit, const PodTemplate& pod, const Group& leaf,
                       const PodLabels& labels, Occupancy& occupancy) {
  PodSelector selector = limit.selector.For(labels);
  const bool counts_itself = selector.Matches(labels, occupancy.around().namespaces);
  // The scheduler counts no other pod for an empty selector.
  const bool counts_others = !selector.labels.empty();
  if (!counts_others) selector.namespaces = {""};
  const std::vector<bool>& eligible = *occupancy.Intern(EligibleNodes(limit, pod, leaf, occupancy));
  const Tally& tally = occupancy.Counting({selector}, limit.key, &eligible);
  PodFilter::Skew skew{&tally, limit.max_skew, counts_itself && counts_others};
  std::vector<bool> is_listed(tally.domains->count);
  for (std::size_t node = 0; node < eligible.size(); ++node) {
    if (!eligible[node] || is_listed[tally.domains->of_node[node]]) continue;
    is_listed[skew.domains.emplace_back(tally.domains->of_node[node])] = true;
  }
  if (std::ssize(skew.domains) < limit.min_domains) skew.domains.clear();
  return skew;
}

}  // namespace

std::int64_t PodFilter::Skew::Floor(std::int64_t more) const {
  if (domains.empty()) return 0;
  std::int64_t low = INT64_MAX;
  for (const std::size_t domain : domains) low = std::min(low, tally->counts[domain]);
  for (std::int64_t high = low + more; low < high;) {
    const std::int64_t level = (low + high + 1) / 2;
    std::int64_t needed = 0;
    for (const std::size_t domain : domains)
      needed += std::max<std::int64_t>(0, level - tally->counts[domain]);
    if (needed <= more) {
      low = level;
    } else {
      high = level - 1;
    }
  }
  return low;
}

bool PodFilter::Skew::Refuses(std::size_t node) const {
  const std::int64_t count = tally->Around(node) + (counts_itself ? 1 : 0);
  return tally->domains->of_node[node] == LabelDomains::kNone ||
         (count > most && count - Floor(0) > most);
}

std::vector<Tally*> PodFilter::BansOf(const PodTemplate& pod, const PodLabels& labels,
                                      Occupancy& occupancy) {
  std::vector<Tally*> bans;
  for (const PodTerm& term : pod.terms) {
    // Two pods with one port each see the other's, so a port needs no ban.
    if (term.repels && !term.is_port())
      bans.push_back(&occupancy.BanOf(term.selector.For(labels), term.key));
  }
  return bans;
}

PodFilter PodFilter::Of(const PodTemplate& pod, const Group& leaf, const PodLabels& labels,
                        Occupancy& occupancy) {
  PodFilter filter;
  const Namespaces& namespaces = occupancy.around().namespaces;
  std::vector<PodSelector> attractors;
  for (const PodTerm& term : pod.terms) {
    if (!term.repels) attractors.push_back(term.selector.For(labels));
  }
  filter.attracts_itself =
      std::all_of(attractors.begin(), attractors.end(),
                  [&](const PodSelector& each) { return each.Matches(labels, namespaces); });
  for (const PodTerm& term : pod.terms) {
    const Tally& tally = occupancy.Counting(
        term.repels ? std::vector{term.selector.For(labels)} : attractors, term.key);
    (term.repels ? filter.repelled : filter.attracted).push_back({&tally, term.rule});
  }
  for (const auto& [content, ban] : occupancy.bans()) {
    if (!pod.names_its_node && ban.selectors.front().Matches(labels, namespaces))
      filter.repelled.push_back({&ban, "neighbours' podAntiAffinity"});
  }
  for (const SkewLimit& limit : pod.skew_limits)
    filter.skews.push_back(SkewOf(limit, pod, leaf, labels, occupancy));
  return filter;
}

bool PodFilter::IsFirst() const {
  return attracts_itself && std::all_of(attracted.begin(), attracted.end(),
                                        [](const Term& term) { return term.tally->total == 0; });
}

std::string_view PodFilter::Objection(std::size_t node) const {
  const auto lacks_label = [&](const Tally* tally) {
    return tally->domains->of_node[node] == LabelDomains::kNone;
  };
  for (const auto& [tally, rule] : repelled) {
    if (tally->Around(node) > 0) return rule;
  }
  for (const auto& [tally, rule] : attracted) {
    if (lacks_label(tally) || (tally->Around(node) == 0 && !IsFirst())) return rule;
  }
  for (const Skew& skew : skews) {
    if (skew.Refuses(node)) return kSpreadRule;
  }
  return "";
}

std::string PodFilter::DescribeObjection(std::size_t node) const {
  const std::string_view rule = Objection(node);
  for (const Skew& skew : skews) {
    if (rule == kSpreadRule && skew.Refuses(node))
      return detail::Format("{} (maxSkew {} over {})", rule, skew.most, skew.tally->domains->key);
  }
  return std::string(rule);
}

}  // namespace gangfit::manifests
