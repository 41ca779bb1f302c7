// Ranks the nodes of one state by what a pod with shares would cost their devices of one resource.
#pragma once

#include <cstdint>
#include <memory>

#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/base/ids.h"
#include "gangfit/detail/base/resources.h"
#include "gangfit/detail/devices/claim.h"
#include "gangfit/detail/devices/sharing/policy.h"

namespace gangfit::detail {

class State;

// What the fit index sees of the ranking. MixAppraiser, in mix_appraiser.h, computes it.
class Appraiser {
 public:
  // Returns an appraiser of `state`, which must outlive it. It knows no node until Follow.
  static std::unique_ptr<Appraiser> Create(const State& state, ResourceId resource);

  Appraiser() = default;
  Appraiser(const Appraiser&) = delete;
  Appraiser& operator=(const Appraiser&) = delete;
  Appraiser(Appraiser&&) = delete;
  Appraiser& operator=(Appraiser&&) = delete;
  virtual ~Appraiser() = default;

  // Rises when the Loss of every node may have changed.
  [[nodiscard]] std::uint64_t mix_version() const { return mix_version_; }
  // Rises when the Price of every node may have changed.
  [[nodiscard]] std::uint64_t price_version() const { return price_version_; }

  // Catches up with the state.
  // REQUIRES: no search has pods on the state.
  virtual void Follow() = 0;

  // Returns whether the node lists devices of the resource.
  [[nodiscard]] bool HasDevices(Slot slot) const { return prices_[slot] != nullptr; }

  // Returns the policy that chooses among `cards` for pods that together take `demand` of the node.
  [[nodiscard]] virtual NodeSharePolicy PolicyOn(Slot slot, DeviceLoads& cards, SharePolicy policy,
                                                 const Amounts& demand) const = 0;

  // Returns what the node would lose by taking one pod. The best node has the lowest Loss * Price.
  // REQUIRES: HasDevices(slot), and the pod fits there.
  [[nodiscard]] virtual double Loss(Slot slot, SharePolicy policy, const Amounts& demand,
                                    const Claims& claims) const = 0;

  // Returns the weight of the node's Loss. It is above 1 for models of device that some requests
  // insist on, the more so the scarcer they are.
  // REQUIRES: HasDevices(slot).
  [[nodiscard]] double Price(Slot slot, SharePolicy policy) const {
    GANGFIT_ASSERT(HasDevices(slot));
    return policy == SharePolicy::kLeastFragmentation ? *prices_[slot] : 1;
  }

 protected:
  // Nodes with the same kind of device point to one price. A node without devices has null.
  IdVector<Slot, const double*> prices_;
  std::uint64_t mix_version_ = 0;
  std::uint64_t price_version_ = 0;
};

// How one shape's nodes are ranked: by the policy if there is an appraiser, and otherwise by
// tightness.
struct NodeOrder {
  Appraiser* appraiser = nullptr;
  SharePolicy policy = SharePolicy::kLeastFragmentation;
  bool operator==(const NodeOrder&) const = default;
};

}  // namespace gangfit::detail
