#include "gangfit/detail/base/room.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/detail/base/resources.h"

namespace gangfit::detail {

ResourceNames::ResourceNames() { Add(std::string(kPodsName)); }

ResourceId ResourceNames::Find(const std::string& name) const {
  constexpr std::size_t kFasterThanHashing = 16;  // most names differ in length
  if (names_.size() <= kFasterThanHashing) {
    const auto known = std::find(names_.begin(), names_.end(), name);
    return known == names_.end() ? ResourceId()
                                 : ResourceId(static_cast<std::size_t>(known - names_.begin()));
  }
  const auto found = ids_.find(name);
  return found == ids_.end() ? ResourceId() : found->second;
}

void ResourceNames::Add(const std::string& name) {
  if (ids_.contains(name)) return;
  const ResourceId id(
      static_cast<std::size_t>(std::find(names_.begin(), names_.end(), "") - names_.begin()));
  if (id.index() == names_.size()) names_.push_back({});
  names_[id] = name;
  ids_.emplace(name, id);
}

void ResourceNames::Forget(ResourceId id) { ids_.erase(std::exchange(names_[id], {})); }

Amounts ResourceNames::Index(const Resources& resources) const {
  Amounts amounts;
  for (const auto& [name, value] : resources) {
    if (value > 0) amounts.push_back({Find(name), value});
  }
  return amounts;
}

Amounts ResourceNames::Demand(const Resources& requests) const {
  Amounts demand = Index(requests);
  demand.push_back({kPods, 1});
  return demand;
}

Room::Room() = default;
Room::Room(const Room& other) = default;
Room::Room(Room&& other) noexcept = default;
Room::~Room() = default;

void Room::Grow(std::size_t slots, std::size_t resources) {
  if (resources > width_) {
    std::vector<std::int64_t> wider(slots_ * resources);
    for (std::size_t row = 0; row < slots_; ++row) {
      std::copy_n(&cells_[row * width_], width_, &wider[row * resources]);
    }
    cells_ = std::move(wider);
    width_ = resources;
  }
  slots_ = std::max(slots_, slots);
  cells_.resize(slots_ * width_);
}

absl::int128 Room::Debt(Slot slot, ResourceId resource) const {
  const auto debt = debts_.find(std::pair(slot, resource));
  return debt == debts_.end() ? 0 : debt->second;
}

void Room::Owe(Slot slot, Amount amount) { debts_[{slot, amount.resource}] += amount.value; }

std::int64_t Room::Repay(Slot slot, const Amount& amount) {
  const auto debt = debts_.find(std::pair(slot, amount.resource));
  if (debt == debts_.end()) return amount.value;
  debt->second -= amount.value;
  if (debt->second > 0) return 0;
  const auto left = static_cast<std::int64_t>(-debt->second);
  debts_.erase(debt);
  return left;
}

void Room::HalveLog() {
  const std::size_t half = log_.size() / 2;
  log_.erase(log_.begin(), log_.begin() + static_cast<std::ptrdiff_t>(half));
  forgotten_ += half;
}

}  // namespace gangfit::detail
