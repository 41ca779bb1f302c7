// Tells when two remainders of devices differ only in which card is which.
//
// A card is a set of lots that counters tie together, as the partitions of one GPU are. Two cards
// have the same shape if their lots, in order, serve the same options, consume alike and have the
// same values. A value that no other card has, such as the card's id, may differ between them:
// rules only compare values, and none is open between two parts. Cards of one shape can swap what
// is left of them without changing whether the remaining parts can be served.
//
// Cost: the lots times their options, counters and attributes to set up, and then the lots and
// counters for a key.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "gangfit/detail/base/disjoint_sets.h"
#include "gangfit/detail/devices/claims/assignment_problem.h"

namespace gangfit::detail {

// The cards of one problem, and the states that they have been seen in.
class CardSymmetry {
 public:
  explicit CardSymmetry(const AssignmentProblem& problem) {
    FindCards(problem);
    const std::vector<Numbers> options = OptionsByLot(problem);
    std::map<Value, std::size_t> owners;  // the one card that has the value, or kSeveral
    for (std::size_t card = 0; card < cards_.size(); ++card) {
      for (const std::size_t lot : cards_[card].lots) {
        const std::vector<std::int32_t>& values = problem.lots[lot].values;
        for (std::size_t i = 0; i < values.size(); ++i) {
          std::size_t& owner = owners.try_emplace({i, values[i]}, card).first->second;
          if (owner != card || values[i] == AssignmentProblem::kMissing) owner = kSeveral;
        }
      }
    }
    std::map<Numbers, std::int64_t> shapes;
    for (Card& card : cards_) {
      card.shape = shapes.try_emplace(Describe(problem, options, owners, card), std::ssize(shapes))
                       .first->second;
    }
  }

  // Returns a key that two remainders share only if cards of one shape can be swapped to turn one
  // into the other. `devices` is by lot.
  std::vector<std::int32_t> KeyOf(const std::vector<std::int32_t>& devices,
                                  const std::vector<std::int64_t>& counters) {
    std::vector<std::int32_t> key;
    key.reserve(cards_.size());
    Numbers state;
    for (const Card& card : cards_) {
      state.assign(1, card.shape);
      for (const std::size_t lot : card.lots) state.push_back(devices[lot]);
      for (const std::size_t counter : card.counters) state.push_back(counters[counter]);
      key.push_back(
          states_.try_emplace(state, static_cast<std::int32_t>(states_.size())).first->second);
    }
    std::sort(key.begin(), key.end());
    return key;
  }

 private:
  using Numbers = std::vector<std::int64_t>;
  using Value = std::pair<std::size_t, std::int32_t>;  // with its attribute first

  static constexpr std::size_t kSeveral = SIZE_MAX;

  struct Card {
    std::vector<std::size_t> lots;
    std::vector<std::size_t> counters;  // in the order in which its lots first consume them
    std::int64_t shape = 0;
  };

  void FindCards(const AssignmentProblem& problem) {
    const std::size_t lots = problem.lots.size();
    DisjointSets sets(lots + problem.counters.size());  // the lots, and then the counters
    for (std::size_t lot = 0; lot < lots; ++lot) {
      for (const auto& [counter, amount] : problem.lots[lot].consumes)
        sets.Join(lot, lots + counter);
    }
    std::map<std::size_t, std::size_t> positions;  // of the cards, by leader
    for (std::size_t lot = 0; lot < lots; ++lot) {
      const auto [known, added] = positions.try_emplace(sets.LeaderOf(lot), cards_.size());
      if (added) cards_.emplace_back();
      cards_[known->second].lots.push_back(lot);
    }
  }

  // Returns the options that list each lot, numbered through the whole problem.
  static std::vector<Numbers> OptionsByLot(const AssignmentProblem& problem) {
    std::vector<Numbers> options(problem.lots.size());
    std::int64_t number = 0;
    for (const AssignmentProblem::Part& part : problem.parts) {
      for (const AssignmentProblem::Need& need : part.needs) {
        for (const AssignmentProblem::Option& option : need) {
          for (const std::size_t lot : option.lots) options[lot].push_back(number);
          ++number;
        }
      }
    }
    return options;
  }

  // Returns the card's shape as numbers, and lists its counters.
  static Numbers Describe(const AssignmentProblem& problem, const std::vector<Numbers>& options,
                          const std::map<Value, std::size_t>& owners, Card& card) {
    Numbers shape;
    std::map<std::size_t, std::int64_t> counters;
    std::map<Value, std::int64_t> own_values;  // numbered downwards from kMissing
    for (const std::size_t index : card.lots) {
      const AssignmentProblem::Lot& lot = problem.lots[index];
      shape.push_back(std::ssize(options[index]));
      shape.insert(shape.end(), options[index].begin(), options[index].end());
      shape.push_back(std::ssize(lot.consumes));
      for (const auto& [counter, amount] : lot.consumes) {
        const auto [known, added] = counters.try_emplace(counter, std::ssize(counters));
        if (added) card.counters.push_back(counter);
        shape.push_back(known->second);
        shape.push_back(amount);
      }
      for (std::size_t i = 0; i < lot.values.size(); ++i) {
        const Value value{i, lot.values[i]};
        const std::int64_t unused = AssignmentProblem::kMissing - 1 - std::ssize(own_values);
        shape.push_back(owners.at(value) == kSeveral
                            ? value.second
                            : own_values.try_emplace(value, unused).first->second);
      }
    }
    return shape;
  }

  std::vector<Card> cards_;
  std::map<Numbers, std::int32_t> states_;  // of a card, with its shape first
};

}  // namespace gangfit::detail
