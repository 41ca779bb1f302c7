// What the requests of a DeviceClaim mean, and a pod's claims as the search keeps them.
#pragma once

#include <algorithm>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/gang.h"
#include "gangfit/model.h"

namespace gangfit::detail {

// Returns the name that a request has in common with its alternatives.
inline std::string_view WithoutAlternative(std::string_view request) {
  return request.substr(0, request.find('/'));
}

inline bool AreAlternatives(const DeviceRequest& a, const DeviceRequest& b) {
  return WithoutAlternative(a.name) == WithoutAlternative(b.name);
}

// Returns whether a pod of the leaf has a choice of its own among alternatives.
inline bool HasAlternatives(const Group& leaf) {
  return std::any_of(leaf.claims.begin(), leaf.claims.end(), [](const DeviceClaim& claim) {
    return claim.shared_as.empty() &&
           std::adjacent_find(claim.requests.begin(), claim.requests.end(), AreAlternatives) !=
               claim.requests.end();
  });
}

inline bool Covers(const DeviceConstraint& constraint, std::string_view request) {
  return constraint.requests.empty() ||
         std::any_of(constraint.requests.begin(), constraint.requests.end(),
                     [&](std::string_view name) {
                       return name == request || name == WithoutAlternative(request);
                     });
}

inline bool IsForAClaim(const DeviceUse& use) {
  return !use.request.empty() || !use.shared_claim.empty();
}

// These are defined beside the node filter, whose operators they share. A selector's values must be
// sorted.
bool MeetsSelector(const AffinityTerm& selector, const Labels& attributes);
bool ToleratesAll(absl::Span<const Toleration> tolerations, absl::Span<const Taint> taints);

// REQUIRES: the values of the request's selector are sorted.
inline bool MatchesRequest(const DeviceRequest& request, const Device& device) {
  return !device.attributes.empty() &&
         (request.resource.empty() || request.resource == device.resource) &&
         MeetsSelector(request.selector, device.attributes);
}

// Returns whether a pod of the leaf has the device for a plain request or for one of its own that
// names a resource. Device rules bind only those.
inline bool IsBoundByRules(const DeviceUse& use, const Group& leaf) {
  for (const DeviceClaim& claim : leaf.claims) {
    for (const DeviceRequest& request : claim.requests) {
      if (request.name == use.request && request.resource.empty()) return false;
    }
  }
  return use.shared_claim.empty();
}

// The claims of one pod. Copies are cheap, and compare by value.
class Selection {
 public:
  Selection() = default;
  Selection(std::vector<DeviceClaim> claims, bool spans_nodes)
      : data_(std::make_shared<const Data>(Data{std::move(claims), spans_nodes})) {}

  [[nodiscard]] bool empty() const { return data_ == nullptr; }
  [[nodiscard]] absl::Span<const DeviceClaim> claims() const {
    return data_ ? absl::MakeConstSpan(data_->claims) : absl::Span<const DeviceClaim>();
  }
  // Returns whether pods on other nodes bear on it, through a shared claim or a remote device.
  [[nodiscard]] bool spans_nodes() const { return data_ && data_->spans_nodes; }
  bool operator==(const Selection& other) const {
    return data_ == other.data_ ||
           (spans_nodes() == other.spans_nodes() && claims() == other.claims());
  }

 private:
  struct Data {
    std::vector<DeviceClaim> claims;
    bool spans_nodes;
  };
  std::shared_ptr<const Data> data_;
};

}  // namespace gangfit::detail
