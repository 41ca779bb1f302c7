// What is known of devices across nodes: which remote ones are in use, and what each shared claim
// has.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "gangfit/detail/base/ids.h"
#include "gangfit/detail/devices/claims/requests.h"
#include "gangfit/model.h"

namespace gangfit::detail {

// A device's node and id. The node of a remote one is not valid.
using DeviceKey = std::pair<Slot, std::string>;

inline DeviceKey KeyOf(Slot node, const Device& device) {
  return {device.remote ? Slot() : node, device.id};
}

// The devices that the pods of one shared claim name.
struct HeldClaim {
  std::int32_t pods = 0;
  std::map<DeviceKey, std::int32_t> users;
  std::map<std::pair<std::string, std::string>, std::int32_t> requests;  // by device id and name
  bool operator==(const HeldClaim&) const = default;

  // Returns the name of the request that the device serves. It is empty if no pod gives one.
  [[nodiscard]] std::string RequestOf(const std::string& id) const {
    const auto found = requests.lower_bound({id, ""});
    return found != requests.end() && found->first.first == id ? found->first.second : "";
  }

  // Returns whether all its pods name the same devices.
  [[nodiscard]] bool IsAgreed() const {
    return std::all_of(users.begin(), users.end(),
                       [&](const auto& device) { return device.second == pods; });
  }
};

// It has no entry whose count is 0.
struct ClaimBook {
  std::map<std::string, HeldClaim> held;             // by `shared_as`
  std::map<std::string, std::int32_t> remote_users;  // by id
  std::map<Labels, std::int32_t> remote_listings;    // by their attributes
  bool operator==(const ClaimBook&) const = default;

  // Adds `step` to a count of one of those maps.
  template <class Key>
  static void Count(std::map<Key, std::int32_t>& counts, const Key& key, std::int32_t step) {
    const auto entry = counts.try_emplace(key).first;
    if ((entry->second += step) == 0) counts.erase(entry);
  }

  // Returns null if no pod has the claim.
  [[nodiscard]] const HeldClaim* Find(const std::string& claim) const {
    const auto found = held.find(claim);
    return found == held.end() ? nullptr : &found->second;
  }

  [[nodiscard]] bool AnyRemoteMatches(const DeviceRequest& request) const {
    return request.resource.empty() &&
           std::any_of(remote_listings.begin(), remote_listings.end(), [&](const auto& listing) {
             return MeetsSelector(request.selector, listing.first);
           });
  }
};

}  // namespace gangfit::detail
