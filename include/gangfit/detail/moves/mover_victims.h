// The movers as victims, so that FindRoom can say which of them to take away.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "gangfit/detail/moves/movers.h"
#include "gangfit/detail/place/find_room.h"

namespace gangfit::detail {

// Each mover is a victim of its own, at a price that stands for its part in its unit's move. That
// keeps the search's tables exact, which victims that span nodes do not.
class MoverVictims final : public VictimSource {
 public:
  MoverVictims(State& state, const Movers& movers, absl::FunctionRef<std::int32_t(MoverId)> price)
      : victims_(state, {}), movers_(movers.pods().size()) {
    for (std::size_t i = 0; i < movers_; ++i) {
      const Mover& pod = movers[MoverId(i)];
      victims_.AddAlone(*pod.record, pod.home, 0, price(MoverId(i)));
    }
  }
  ~MoverVictims() noexcept(false) override {
    if (unwinding_.HasBegun()) return;
    for (const VictimId toll : toll_ids_) victims_.Lift(toll);
  }

  Preemptor& Open() override { return preemptor_; }

  // Makes a gang pay for using the node at all, by a victim that takes all its places for pods.
  void AddToll(Slot node, std::int32_t price) {
    const NodeRecord& record = *victims_.state().nodes()[node];
    tolls_.push_back({.name = kIdsOnlyMark + record.name,
                      .node = record.name,
                      .demand = {{kPods, AmountOf(record.allocatable, kPods)}}});
    victims_.PutBack(toll_ids_.emplace_back(victims_.AddAlone(tolls_.back(), node, 0, price)));
  }

  void SetOpen(MoverId pod, bool is_open) {
    const VictimId id(pod.index());
    const Fate fate = is_open ? Fate::kOpen : Fate::kSpared;
    if (victims_[id].fate != fate) victims_.SetFate(id, fate);
  }

  // Tells the search that the node's room has changed.
  void Touch(Slot node) { victims_.Touch(node); }

  [[nodiscard]] std::vector<MoverId> MoversAmong(const std::vector<ChosenVictim>& chosen) const {
    std::vector<MoverId> pods;
    for (const ChosenVictim& each : chosen) {
      if (each.id.index() < movers_) pods.emplace_back(each.id.index());
    }
    return pods;
  }

 private:
  Victims victims_;  // the movers, under the same indexes, and then any others
  std::size_t movers_;
  Preemptor preemptor_{victims_};
  std::deque<PodRecord> tolls_;
  std::vector<VictimId> toll_ids_;
  Unwinding unwinding_;
};

}  // namespace gangfit::detail
