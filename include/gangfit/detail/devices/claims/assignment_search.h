// Decides whether claims can all get devices together, and which.
//
// Problem: each need takes a number of devices by one of its options. The devices of some options
// must agree or differ in an attribute, and devices draw on counters. That is NP-hard.
//
// Method: depth-first search, one device a step, with the options in their order, so that the first
// answer has the earliest alternatives. Devices that nothing tells apart form one lot, and are not
// permuted. Needs that a rule ties together form one part, and no rule is open between two parts.
// So whether the remaining parts can be served depends only on what is left of each lot, and a
// failure there is remembered. That turns the n! orders of n aligned pairs into 2^n sets.
// Where devices draw on counters, their sums bound the remaining parts (counter_sums.h), and a
// failure also stands for those that differ only in which card is which (card_symmetry.h).
//
// Cost: one step for each device if nothing is in the way. Otherwise it is exponential, and the
// caller limits the steps. A step costs by the lots of an option, times its rules.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "gangfit/detail/devices/claims/assignment_problem.h"
#include "gangfit/detail/devices/claims/card_symmetry.h"
#include "gangfit/detail/devices/claims/counter_sums.h"

namespace gangfit::detail {

// One search. It borrows the problem.
class AssignmentSearch {
 public:
  enum class Result : std::uint8_t { kFits, kDoesNotFit, kGaveUp };

  // One device, and what it is for.
  struct Pick {
    std::size_t part = 0;
    std::int64_t copy = 0;
    std::size_t need = 0;
    std::size_t option = 0;
    std::int64_t taken = 0;    // by that option before it
    std::size_t position = 0;  // in the option's lots
    std::size_t first = 0;     // among the picks, the first of its copy of the part
  };

  explicit AssignmentSearch(const AssignmentProblem& problem)
      : problem_(&problem), counters_(problem.counters) {
    for (const AssignmentProblem::Lot& lot : problem.lots) left_.push_back(lot.size);
  }

  // Returns an upper bound on the copies of a part that the devices which are left could serve
  // alone.
  [[nodiscard]] std::int64_t MostCopies(const AssignmentProblem::Part& part) const {
    std::int64_t most = INT32_MAX;
    for (const AssignmentProblem::Need& need : part.needs) {
      std::int64_t copies = 0;
      for (const AssignmentProblem::Option& option : need) {
        std::int64_t devices = 0;
        for (const std::size_t lot : option.lots) devices += Available(lot);
        copies += devices / option.count;
        scans_ += option.lots.size();
      }
      most = std::min(most, copies);
    }
    return most;
  }

  // Takes at most `most_dead_ends` steps back.
  // REQUIRES: this is the first call.
  Result Solve(std::int64_t most_dead_ends) {
    Pick next = StartOf(0, 0);
    if (!problem_->counters.empty()) PrepareCounterSums();
    if (!HasValuesForAllParts() || !MayServeTheRest(next)) return Result::kDoesNotFit;
    // The bounds are not tested until the first dead end, since most searches have none. The parts
    // that were begun before that are tested when the search comes back to them.
    std::size_t untested = SIZE_MAX;  // how many of the first picks belong to such parts
    for (std::int64_t dead_ends = 0; next.part < problem_->parts.size();) {
      const bool starts_a_part = next.first == picks_.size();
      const bool is_new = next.option == 0 && next.position == 0;
      const bool is_due = starts_a_part && dead_ends > 0 && (is_new || picks_.size() < untested);
      if (is_due) untested = std::min(untested, picks_.size());
      const bool is_pruned = is_due && !MayServeTheRest(next);
      if (!is_pruned && FindDevice(next)) {
        Take(picks_.emplace_back(next), 1);
        next = After(next);
        continue;
      }
      if (picks_.empty()) return Result::kDoesNotFit;
      if (++dead_ends > most_dead_ends) return Result::kGaveUp;
      if (starts_a_part && !is_pruned) failures_.insert(StateAt(next, RemainderAt(next)));
      next = picks_.back();
      picks_.pop_back();
      Take(next, -1);
      ++next.position;
    }
    return Result::kFits;
  }

  // Returns the picks, by part and copy, once Solve has found that all fit.
  [[nodiscard]] const std::vector<Pick>& picks() const { return picks_; }
  [[nodiscard]] std::size_t LotOf(const Pick& pick) const {
    return OptionOf(pick).lots[pick.position];
  }
  [[nodiscard]] std::int64_t work() const {
    constexpr std::size_t kScansPerUnit = 16;
    return static_cast<std::int64_t>(scans_ / kScansPerUnit);
  }

 private:
  using State = std::pair<std::pair<std::size_t, std::int64_t>, std::vector<std::int32_t>>;

  // What the parts from some part on could use, in a problem that has counters.
  struct Remainder {
    std::vector<std::int32_t> devices;  // by lot
    std::vector<std::int64_t> counters;
  };

  [[nodiscard]] const AssignmentProblem::Option& OptionOf(const Pick& pick) const {
    return problem_->parts[pick.part].needs[pick.need][pick.option];
  }

  void PrepareCounterSums() {
    sums_.emplace(*problem_);
    wanted_until_.resize(left_.size());
    for (std::size_t i = 0; i < problem_->parts.size(); ++i) {
      for (const AssignmentProblem::Need& need : problem_->parts[i].needs) {
        for (const AssignmentProblem::Option& option : need) {
          for (const std::size_t lot : option.lots) wanted_until_[lot] = i + 1;
          scans_ += option.lots.size();
        }
      }
    }
  }

  // Leaves out the devices that no remaining part wants or that the counters do not allow, and so
  // much of each counter as the other devices could not consume. It is empty without counters.
  [[nodiscard]] Remainder RemainderAt(const Pick& start) const {
    if (!sums_) return {};
    Remainder rest{std::vector<std::int32_t>(left_.size()),
                   std::vector<std::int64_t>(counters_.size())};
    for (std::size_t lot = 0; lot < left_.size(); ++lot) {
      if (wanted_until_[lot] <= start.part) continue;
      rest.devices[lot] = static_cast<std::int32_t>(Available(lot));
      for (const auto& [counter, amount] : problem_->lots[lot].consumes)
        CounterSums::AddProduct(rest.counters[counter], rest.devices[lot], amount);
    }
    for (std::size_t i = 0; i < counters_.size(); ++i)
      rest.counters[i] = std::clamp<std::int64_t>(counters_[i], 0, rest.counters[i]);
    scans_ += left_.size() + counters_.size();
    return rest;
  }

  [[nodiscard]] State StateAt(const Pick& start, const Remainder& rest) {
    scans_ += left_.size() + counters_.size();
    if (!sums_) return {{start.part, start.copy}, left_};
    if (!symmetry_) symmetry_.emplace(*problem_);
    return {{start.part, start.copy}, symmetry_->KeyOf(rest.devices, rest.counters)};
  }

  // Returns the first pick of this copy, or of the next part that has any.
  [[nodiscard]] Pick StartOf(std::size_t part, std::int64_t copy) const {
    for (; part < problem_->parts.size() && copy >= problem_->parts[part].copies; ++part) copy = 0;
    return {.part = part, .copy = copy, .first = picks_.size()};
  }

  [[nodiscard]] Pick After(Pick pick) const {
    if (++pick.taken < OptionOf(pick).count) return pick;
    if (pick.need + 1 == problem_->parts[pick.part].needs.size())
      return StartOf(pick.part, pick.copy + 1);
    return {.part = pick.part, .copy = pick.copy, .need = pick.need + 1, .first = pick.first};
  }

  // Returns how many more devices of the lot the counters allow.
  [[nodiscard]] std::int64_t Available(std::size_t lot) const {
    std::int64_t devices = left_[lot];
    for (const auto& [counter, amount] : problem_->lots[lot].consumes)
      devices = std::min(devices, std::max<std::int64_t>(0, counters_[counter]) / amount);
    return devices;
  }

  // Returns false only if the parts from this one on cannot all be served.
  [[nodiscard]] bool MayServeTheRest(const Pick& start) {
    std::int64_t spare = 0;
    for (std::size_t lot = 0; lot < left_.size(); ++lot) spare += Available(lot);
    for (std::size_t i = start.part; i < problem_->parts.size(); ++i) {
      const AssignmentProblem::Part& part = problem_->parts[i];
      const std::int64_t copies = part.copies - (i == start.part ? start.copy : 0);
      if (copies == 0) continue;
      if (MostCopies(part) < copies) return false;
      for (const AssignmentProblem::Need& need : part.needs) {
        std::int64_t least = INT32_MAX;
        for (const AssignmentProblem::Option& option : need) least = std::min(least, option.count);
        spare -= copies * least;
      }
    }
    if (spare < 0) return false;
    const Remainder rest = RemainderAt(start);
    if (sums_ && !sums_->MayServe(*problem_, start.part, start.copy, rest.counters)) return false;
    return failures_.empty() || !failures_.contains(StateAt(start, rest));
  }

  // Returns how many devices of these lots could go to `copies` sets, in each of which the values
  // of the attribute differ.
  template <class Lots>
  [[nodiscard]] std::int64_t MostDistinct(const Lots& lots, std::size_t attribute,
                                          std::int64_t copies) const {
    std::map<std::int32_t, std::int64_t> devices;  // by value
    for (const std::size_t lot : lots)
      devices[problem_->lots[lot].values[attribute]] += Available(lot);
    devices.erase(AssignmentProblem::kMissing);
    scans_ += lots.size();
    std::int64_t most = 0;
    for (const auto& [value, count] : devices) most += std::min(count, copies);
    return most;
  }

  // Returns false only if the needs under this `distinct` rule together lack values.
  [[nodiscard]] bool HasValuesFor(const AssignmentProblem::Part& part, std::size_t rule) const {
    std::set<std::size_t> lots;
    std::int64_t devices = 0;
    for (const AssignmentProblem::Need& need : part.needs) {
      std::int64_t least = INT32_MAX;
      for (const AssignmentProblem::Option& option : need) {
        const bool is_bound = std::count(option.rules.begin(), option.rules.end(), rule) > 0;
        least = std::min(least, is_bound ? option.count : 0);
        if (!is_bound) continue;
        lots.insert(option.lots.begin(), option.lots.end());
        scans_ += option.lots.size();
      }
      devices += least;
    }
    return devices * part.copies <= MostDistinct(lots, part.rules[rule].attribute, part.copies);
  }

  [[nodiscard]] bool HasValuesForAllParts() const {
    for (const AssignmentProblem::Part& part : problem_->parts) {
      for (std::size_t rule = 0; rule < part.rules.size(); ++rule) {
        if (part.rules[rule].distinct && !HasValuesFor(part, rule)) return false;
      }
    }
    return true;
  }

  // Returns false only if what is left has too few values for the pick's option alone.
  [[nodiscard]] bool HasValuesForOption(const Pick& pick) const {
    const AssignmentProblem::Option& option = OptionOf(pick);
    for (const std::size_t index : option.rules) {
      const auto [attribute, distinct] = problem_->parts[pick.part].rules[index];
      if (distinct && option.count > 1 && MostDistinct(option.lots, attribute, 1) < option.count)
        return false;
    }
    return true;
  }

  // Returns whether a device of the lot keeps the option's rules beside the earlier picks of its
  // part.
  [[nodiscard]] bool KeepsRules(const Pick& pick, std::size_t lot) const {
    for (const std::size_t index : OptionOf(pick).rules) {
      const auto [attribute, distinct] = problem_->parts[pick.part].rules[index];
      const std::int32_t value = problem_->lots[lot].values[attribute];
      if (value == AssignmentProblem::kMissing) return false;
      for (std::size_t i = picks_.size(); i-- > pick.first; ++scans_) {
        const std::vector<std::size_t>& its = OptionOf(picks_[i]).rules;
        if (std::find(its.begin(), its.end(), index) == its.end()) continue;
        if ((problem_->lots[LotOf(picks_[i])].values[attribute] == value) == distinct) return false;
        if (!distinct) break;
      }
    }
    return true;
  }

  // Moves the pick on to the first lot that it may take, provided that the later lots have enough
  // for the rest of its option. The first pick of a need also moves on to later options.
  bool FindDevice(Pick& pick) const {
    const AssignmentProblem::Need& need = problem_->parts[pick.part].needs[pick.need];
    for (; pick.option < need.size(); ++pick.option, pick.position = 0) {
      const AssignmentProblem::Option& option = need[pick.option];
      if (pick.taken == 0 && pick.position == 0 && !HasValuesForOption(pick)) continue;
      std::int64_t found = 0;
      for (std::size_t i = pick.position;
           i < option.lots.size() && found < option.count - pick.taken; ++i, ++scans_) {
        const std::int64_t devices = Available(option.lots[i]);
        if (devices == 0 || !KeepsRules(pick, option.lots[i])) continue;
        if (found == 0) pick.position = i;
        found += devices;
      }
      if (found >= option.count - pick.taken) return true;
      if (pick.taken > 0) break;
    }
    return false;
  }

  void Take(const Pick& pick, std::int32_t step) {
    constexpr std::size_t kScansPerStep = 8;
    scans_ += kScansPerStep;
    left_[LotOf(pick)] -= step;
    for (const auto& [counter, amount] : problem_->lots[LotOf(pick)].consumes)
      counters_[counter] -= step * amount;
  }

  const AssignmentProblem* problem_;
  std::vector<std::int32_t> left_;  // by lot
  std::vector<std::int64_t> counters_;
  std::vector<Pick> picks_;
  std::set<State> failures_;
  // These three are only for a problem with counters.
  std::optional<CounterSums> sums_;
  std::vector<std::size_t> wanted_until_;  // by lot, one past the last part that lists it
  std::optional<CardSymmetry> symmetry_;   // from the first failure on
  mutable std::size_t scans_ = 0;
};

}  // namespace gangfit::detail
