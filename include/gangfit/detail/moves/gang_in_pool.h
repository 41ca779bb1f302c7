// A gang as the searches for moves hand it to FindRoom.
#pragma once

#include <string>
#include <vector>

#include "gangfit/detail/place/place_context.h"
#include "gangfit/detail/state/gang_pools.h"
#include "gangfit/moves.h"

namespace gangfit::detail {

// Where a plan of moves is made. It borrows all that it points to.
struct MoveSetting {
  Replica* replica = nullptr;
  Scene* scene = nullptr;
  const MoveOptions* options = nullptr;
};

// A gang in one pool, with those of its options that bear on moves.
class GangInPool {
 public:
  GangInPool(const MoveSetting& setting, const GangRequest& request, PoolRef pool)
      : setting_(&setting),
        gang_(&request.gang),
        options_{.masks = request.options.masks,
                 .share_policy = request.options.share_policy,
                 .deadline = setting.options->deadline,
                 .cancel = setting.options->cancel},
        seat_{&gang_->root.name, gang_->priority, pool} {
    if (pool.table != nullptr) {
      seat_.reach = &pool.table->ReachOf(*gang_, pool.id);
    } else if (!gang_->pools.empty()) {
      named_pools_ = ReachWithoutTable(*gang_);
      seat_.reach = &named_pools_;
    }
  }
  GangInPool(const GangInPool&) = delete;
  GangInPool& operator=(const GangInPool&) = delete;
  GangInPool(GangInPool&&) = delete;
  GangInPool& operator=(GangInPool&&) = delete;
  ~GangInPool() = default;

  [[nodiscard]] const Gang& gang() const { return *gang_; }
  [[nodiscard]] const PoolRef& pool() const { return seat_.pool; }
  PlaceOptions& options() { return options_; }

  // Returns the context of the gang, or of a variant of it, on the state as it is now.
  [[nodiscard]] PlaceContext Context(const Gang& variant) const {
    return {*setting_->replica, *setting_->scene, variant, options_, seat_, nullptr};
  }

 private:
  const MoveSetting* setting_;
  const Gang* gang_;
  PlaceOptions options_;
  std::vector<std::string> named_pools_;
  Seat seat_;
};

}  // namespace gangfit::detail
