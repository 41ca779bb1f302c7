// A bound on what partitions can serve, from their counters summed over all cards.
//
// Method: counters are put in classes, and each class is taken as one counter. That is a surrogate
// relaxation, and is sound whatever the classes are. Two counters are of one class if the least
// that a device consumes of them is the same, which puts the memory of all cards in one, and their
// cores in another.
//
// Cost: the lots of all options times their counters to set up, and then the counters for a test.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "gangfit/detail/devices/claims/assignment_problem.h"

namespace gangfit::detail {

// What each part of one problem must consume of each class of counters.
class CounterSums {
 public:
  explicit CounterSums(const AssignmentProblem& problem) {
    if (problem.counters.empty()) return;
    Classify(problem);
    std::vector<Sums> of_lots(problem.lots.size());
    for (std::size_t lot = 0; lot < of_lots.size(); ++lot) {
      for (const auto& [counter, amount] : problem.lots[lot].consumes)
        AddProduct(of_lots[lot][classes_[counter]], 1, amount);
    }
    for (const AssignmentProblem::Part& part : problem.parts) {
      Sums& demand = demands_.emplace_back();
      for (const AssignmentProblem::Need& need : part.needs) {
        for (std::size_t i = 0; i < class_count_; ++i)
          AddProduct(demand[i], 1, LeastDemand(need, of_lots, i));
      }
    }
  }

  // Returns the largest share that one copy of the part must consume of any class.
  // REQUIRES: the problem has counters.
  [[nodiscard]] double ShareOf(std::size_t part, const std::vector<std::int64_t>& counters) const {
    const Sums supply = SupplyOf(counters);
    double share = 0;
    for (std::size_t i = 0; i < class_count_; ++i) {
      if (supply[i] == 0) continue;
      share =
          std::max(share, static_cast<double>(demands_[part][i]) / static_cast<double>(supply[i]));
    }
    return share;
  }

  // Returns false only if `counters` cannot serve the problem from this copy of this part on.
  // REQUIRES: the problem has counters.
  [[nodiscard]] bool MayServe(const AssignmentProblem& problem, std::size_t part, std::int64_t copy,
                              const std::vector<std::int64_t>& counters) const {
    const Sums supply = SupplyOf(counters);
    for (std::size_t i = 0; i < class_count_; ++i) {
      std::int64_t demand = 0;
      for (std::size_t each = part; each < demands_.size(); ++each)
        AddProduct(demand, problem.parts[each].copies - (each == part ? copy : 0),
                   demands_[each][i]);
      if (demand > supply[i]) return false;
    }
    return true;
  }

  // Adds `times * amount` to the sum, which stops at INT64_MAX. A demand that has stopped is too
  // low, and no demand exceeds a supply that has, so the bound stays sound.
  // REQUIRES: none of the three is negative.
  static void AddProduct(std::int64_t& sum, std::int64_t times, std::int64_t amount) {
    std::int64_t product = 0;
    if (__builtin_mul_overflow(times, amount, &product) ||
        __builtin_add_overflow(sum, product, &sum))
      sum = INT64_MAX;
  }

 private:
  static constexpr std::size_t kMostClasses = 8;  // the last takes all further counters
  using Sums = std::array<std::int64_t, kMostClasses>;

  void Classify(const AssignmentProblem& problem) {
    std::vector<std::int64_t> least(problem.counters.size(), INT64_MAX);
    for (const AssignmentProblem::Lot& lot : problem.lots) {
      for (const auto& [counter, amount] : lot.consumes)
        least[counter] = std::min(least[counter], amount);
    }
    std::map<std::int64_t, std::size_t> known;
    for (const std::int64_t amount : least) {
      classes_.push_back(
          known.try_emplace(amount, std::min(known.size(), kMostClasses - 1)).first->second);
    }
    class_count_ = std::min(known.size(), kMostClasses);
  }

  // Returns the least that the need consumes of one class, whichever devices it gets.
  static std::int64_t LeastDemand(const AssignmentProblem::Need& need,
                                  const std::vector<Sums>& of_lots, std::size_t counter_class) {
    std::int64_t least = INT64_MAX;
    for (const AssignmentProblem::Option& option : need) {
      std::int64_t each = INT64_MAX;
      for (const std::size_t lot : option.lots) each = std::min(each, of_lots[lot][counter_class]);
      std::int64_t all = 0;
      AddProduct(all, option.count, each);
      least = std::min(least, all);
    }
    return least;
  }

  [[nodiscard]] Sums SupplyOf(const std::vector<std::int64_t>& counters) const {
    Sums supply{};
    for (std::size_t i = 0; i < counters.size(); ++i)
      AddProduct(supply[classes_[i]], 1, std::max<std::int64_t>(0, counters[i]));
    return supply;
  }

  std::size_t class_count_ = 0;
  std::vector<std::size_t> classes_;  // by counter
  std::vector<Sums> demands_;         // of one copy, by part
};

}  // namespace gangfit::detail
