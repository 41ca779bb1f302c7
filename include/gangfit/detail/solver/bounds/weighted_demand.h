// A test of whether a fixed set of pods may fit, made cheap enough to run on many domains.
#pragma once

#include <algorithm>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/fit/domain_counts.h"
#include "gangfit/detail/solver/problem/capacity_measures.h"

namespace gangfit::detail {

// What some pods weigh in each measure, beside that measure's counts in one topology. Its tests are
// necessary conditions: pods that pass may still not fit.
class WeightedDemand {
 public:
  // `weight_on(measure)` gives the weight of the pods in that measure.
  template <class WeightOn>
  WeightedDemand(const CapacityMeasures& measures, TopologyId topology, const WeightOn& weight_on) {
    for (const CapacityMeasure& measure : measures) {
      const std::int64_t weight = weight_on(measure);
      if (weight > 0) terms_.push_back({&measure.counts->Under(topology), weight});
    }
  }

  // Returns whether the domain has the room by every measure.
  [[nodiscard]] bool FitsIn(Domain domain) const {
    for (const Term& term : terms_) {
      if (term.counts->In(domain) < term.weight) return false;
    }
    return true;
  }

  // Returns false only if no single node under the domain has the room.
  [[nodiscard]] bool FitsOnNodeIn(Domain domain) const {
    for (const Term& term : terms_) {
      if (term.counts->MostOnANode(domain) < term.weight) return false;
    }
    return true;
  }

  // Returns how many times the domain has the room, up to `most`.
  [[nodiscard]] std::int64_t CopiesIn(Domain domain, std::int64_t most) const {
    for (const Term& term : terms_) {
      const std::int64_t room = term.counts->In(domain);
      if (room < most * term.weight) most = room / term.weight;
    }
    return most;
  }

  // Returns how badly the domain suits the pods. If they fit, it is at most 1, and lower the
  // tighter the fit. Otherwise it is above 1, and lower the more of them fit.
  [[nodiscard]] double FitPenalty(Domain domain) const {
    double fullest = 0;
    double shortfall = 0;
    for (const Term& term : terms_) {
      const auto room = static_cast<double>(term.counts->In(domain));
      const auto weight = static_cast<double>(term.weight);
      if (room < weight) shortfall += (weight - room) / weight;
      if (room >= weight) fullest = std::max(fullest, weight / room);
    }
    return shortfall > 0 ? 1 + shortfall : 1 - fullest;
  }

 private:
  // One measure in which the pods weigh anything.
  struct Term {
    DomainCounts* counts;
    std::int64_t weight;
  };
  absl::InlinedVector<Term, 8> terms_;
};

}  // namespace gangfit::detail
