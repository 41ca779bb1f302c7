// Places a trace's pods one at a time, through the public API. None leaves, and none is tried
// twice.
#pragma once

#include <fmt/format.h>

#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "bench/trace.h"
#include "gangfit/cluster.h"
#include "tests/support/must.h"

namespace gangfit::replay {

struct SharingOptions {
  SharePolicy policy = SharePolicy::kLeastFragmentation;
  bool learns_mix = false;
  bool compares_afresh = false;
};

struct SharingResult {
  std::string csv;
  std::size_t placed = 0;
  std::optional<double> percent_at_full_demand;  // none if the demand never gets there
  double decision_seconds = 0;                   // the means
  double afresh_seconds = 0;
};

class SharingReplay {
 public:
  SharingReplay(const Trace& trace, const SharingOptions& options)
      : trace_(&trace), options_(options) {
    Changes changes;
    for (std::size_t i = 0; i < trace.nodes.size(); ++i) changes.nodes.push_back(NodeOf(i));
    if (!options.learns_mix) changes.mix = Mix();
    test::Must(cluster_.Update(changes));
  }

  SharingResult Run(const std::function<void(std::size_t done)>& progress) {
    Session session = test::Must(cluster_.OpenSession());
    std::optional<Session> afresh;
    if (options_.compares_afresh) afresh = test::Must(cluster_.OpenSession());
    SharingResult result;
    Mean allocation;
    std::int64_t arrived = 0;
    std::int64_t allocated = 0;
    for (std::size_t position = 0; position < trace_->arrivals.size(); ++position) {
      const TracePod& pod = trace_->pods[trace_->arrivals[position]];
      const Gang gang = GangOf(pod, position);
      const Plan plan = Timed(session, gang, decisions_);
      if (afresh && position % kAfreshEvery == 0) PlaceAfresh(*afresh, gang, plan);
      arrived += pod.milli();
      if (plan.verdict == Verdict::kPlaced) {
        test::Must(session.Apply(gang, plan));
        if (afresh) test::Must(afresh->Apply(gang, plan));
        allocated += pod.milli();
        ++result.placed;
        result.csv += Row(position, plan.pods.front());
      }
      if (std::lround(Percent(arrived)) == 100) allocation.Add(Percent(allocated));
      progress(position + 1);
    }
    if (allocation.count > 0) result.percent_at_full_demand = allocation.Value();
    result.decision_seconds = decisions_.Value();
    result.afresh_seconds = afresh_.Value();
    return result;
  }

 private:
  static constexpr const char* kGpu = "gpu";
  static constexpr std::size_t kAfreshEvery = 8;

  struct Mean {
    double sum = 0;
    double count = 0;
    void Add(double value) {
      sum += value;
      ++count;
    }
    [[nodiscard]] double Value() const { return count > 0 ? sum / count : 0; }
  };

  [[nodiscard]] double Percent(std::int64_t milli) const {
    return 100 * static_cast<double>(milli) / static_cast<double>(trace_->capacity_milli);
  }

  // Ties go by name, so a node's begins with its rank. A card's memory is its thousandths.
  [[nodiscard]] Node NodeOf(std::size_t index) const {
    const TraceNode& listed = trace_->nodes[index];
    Node node{.name = fmt::format("{:07} {}", trace_->ranks[index], listed.name),
              .allocatable = {{"cpu", listed.cpu_milli}, {"memory", listed.memory_mib}}};
    for (std::int64_t card = 0; card < listed.cards; ++card) {
      node.devices.push_back({.id = std::to_string(card),
                              .resource = kGpu,
                              .model = listed.model,
                              .memory = kCardMilli,
                              .slots = kCardMilli});
    }
    return node;
  }

  static Share ShareOf(const TracePod& pod) {
    return {.resource = kGpu,
            .count = static_cast<std::int32_t>(pod.cards),
            .memory = pod.card_milli,
            .models = pod.models};
  }

  static Gang GangOf(const TracePod& pod, std::size_t position) {
    Gang gang{{.name = std::to_string(position),
               .pods = 1,
               .requests = {{"cpu", pod.cpu_milli}, {"memory", pod.memory_mib}}}};
    if (pod.cards > 0) gang.root.shares = {ShareOf(pod)};
    return gang;
  }

  // Of the whole list, which is what FGD is given too.
  [[nodiscard]] std::vector<MixEntry> Mix() const {
    std::map<std::tuple<std::int64_t, std::int64_t, std::int64_t, std::int64_t,
                        std::vector<std::string>>,
             std::size_t>
        known;
    std::vector<MixEntry> mix;
    for (const TracePod& pod : trace_->pods) {
      if (pod.cards == 0) continue;
      const auto [entry, is_new] = known.try_emplace(
          {pod.cpu_milli, pod.memory_mib, pod.cards, pod.card_milli, pod.models}, mix.size());
      if (is_new) mix.push_back({ShareOf(pod), pod.cpu_milli, pod.memory_mib, 0});
      ++mix[entry->second].pods;
    }
    return mix;
  }

  // Only placements are timed: a refusal also has to be explained.
  Plan Timed(Session& session, const Gang& gang, Mean& seconds) const {
    const auto start = std::chrono::steady_clock::now();
    Plan plan = test::Must(session.Place(gang, {.share_policy = options_.policy}));
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    if (plan.verdict == Verdict::kPlaced) seconds.Add(took.count());
    return plan;
  }

  // A toleration of no taint changes nothing, but makes the pod one that the session has never
  // scored.
  void PlaceAfresh(Session& session, Gang gang, const Plan& expected) {
    gang.root.tolerations = {{.key = gang.root.name}};
    if (Timed(session, gang, afresh_).pods != expected.pods)
      throw std::logic_error("scoring afresh gave another plan");
  }

  static std::string Row(std::size_t position, const PlacedPod& pod) {
    std::string cards;
    for (const DeviceUse& use : pod.devices) cards += (cards.empty() ? "" : "|") + use.id;
    return fmt::format("{},{},{}\n", position, pod.node.substr(pod.node.find(' ') + 1), cards);
  }

  const Trace* trace_;
  SharingOptions options_;
  Cluster cluster_;
  Mean decisions_;
  Mean afresh_;
};

}  // namespace gangfit::replay
