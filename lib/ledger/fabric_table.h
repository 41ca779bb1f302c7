// One provider's fabrics: who owns each, what it is pinned to, and which members it serves now.
//
// Once its members have published their local domains, a fabric is pinned to their UIDs and
// devices. It serves them while each is fresh and still matches its pin. With `keeps_partial`, each
// member is pinned and served on its own. A change to a node costs by the members of the fabrics
// that name it.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/inventory.h"

namespace gangfit::detail {

// What is known of a node that a fabric names.
struct MemberFacts {
  std::string uid;
  const DeviceInventory* inventory = nullptr;  // null if it is gone, pending or cleared
  bool fresh = false;
};

// Each method that changes the table adds to `changed` the nodes whose fabrics may now differ.
class FabricTable {
 public:
  using Lookup = std::function<MemberFacts(const std::string& node)>;
  using Nodes = std::set<std::string>;

  FabricTable(Lookup lookup, bool keeps_partial)
      : lookup_(std::move(lookup)), keeps_partial_(keeps_partial) {}

  // Returns the node that owns the fabric, or null if the id is free to declare.
  [[nodiscard]] const std::string* OwnerOf(const std::string& id) const {
    const auto found = fabrics_.find(id);
    return found == fabrics_.end() || found->second.owner.empty() ? nullptr : &found->second.owner;
  }

  // Returns the sorted ids of the fabrics that serve one of the node's local domains.
  [[nodiscard]] std::vector<std::string> FabricsServing(const std::string& node,
                                                        const std::string& domain) const {
    std::vector<std::string> serving;
    for (const std::string& id : FabricsNaming(node)) {
      const Member& member = fabrics_.at(id).members.at(node);
      if (member.is_served && member.domains.contains(domain)) serving.push_back(id);
    }
    return serving;
  }

  // As FabricsServing, for those that would serve it but for stale facts.
  [[nodiscard]] std::vector<std::string> FabricsDormant(const std::string& node,
                                                        const std::string& domain) const {
    std::vector<std::string> dormant;
    for (const std::string& id : FabricsNaming(node)) {
      const Member& member = fabrics_.at(id).members.at(node);
      if (member.is_dormant && member.domains.contains(domain)) dormant.push_back(id);
    }
    return dormant;
  }

  void Describe(ProviderStatus& status) const {
    for (const auto& [id, fabric] : fabrics_) {
      const bool serves = std::any_of(fabric.members.begin(), fabric.members.end(),
                                      [](const auto& member) { return member.second.is_served; });
      ++(serves ? status.available_fabrics : status.unavailable_fabrics);
    }
  }

  // Replaces the owner's fabrics, which are then pinned anew.
  void Declare(const std::string& owner, const std::vector<FabricDeclaration>& declarations,
               Nodes& changed) {
    for (const std::string& id : FabricsNaming(owner)) {
      if (fabrics_.at(id).owner == owner) Erase(id, changed);
    }
    for (const FabricDeclaration& declaration : declarations) {
      if (fabrics_.contains(declaration.id)) Erase(declaration.id, changed);
      Fabric& fabric = fabrics_[declaration.id];
      fabric.owner = owner;
      for (const FabricDeclaration::Member& named : declaration.members) {
        Member& member = fabric.members[named.node];
        member.domains.insert(named.domains.begin(), named.domains.end());
        naming_[named.node].insert(declaration.id);
        RefreshMember(named.node, member);
      }
      PinAndServe(fabric, changed);
    }
  }

  // Gives up the fabrics of a node that is gone or replaced. A partial fabric outlives its owner,
  // and any node may then declare it anew.
  void Disown(const std::string& node, Nodes& changed) {
    if (!keeps_partial_) Declare(node, {}, changed);
    for (const std::string& id : FabricsNaming(node)) {
      if (Fabric& fabric = fabrics_.at(id); fabric.owner == node) fabric.owner.clear();
    }
    Review(node, changed);
  }

  // Brings up to date the fabrics that name a node whose facts, or their freshness, have changed.
  void Review(const std::string& node, Nodes& changed) {
    for (const std::string& id : FabricsNaming(node)) {
      Fabric& fabric = fabrics_.at(id);
      RefreshMember(node, fabric.members.at(node));
      PinAndServe(fabric, changed);
      const auto is_seen = [](const auto& member) { return member.second.seen.has_value(); };
      if (fabric.owner.empty() &&
          std::none_of(fabric.members.begin(), fabric.members.end(), is_seen))
        Erase(id, changed);
    }
  }

 private:
  // A member's identity, and its devices in the fabric's domains.
  struct Pin {
    std::string uid;
    std::map<std::string, std::set<std::string>> devices;  // by local domain
    bool operator==(const Pin&) const = default;
  };

  struct Member {
    std::set<std::string> domains;
    std::optional<Pin> seen;  // none while it has not published all the domains
    std::optional<Pin> pinned;
    bool is_fresh = false;
    bool is_served = false;
    bool is_dormant = false;  // it would be served were all facts fresh

    [[nodiscard]] bool is_as_pinned() const { return pinned && pinned == seen; }
    [[nodiscard]] bool is_intact() const { return is_fresh && is_as_pinned(); }
  };

  struct Fabric {
    std::string owner;  // empty once it has gone
    std::map<std::string, Member> members;
  };

  // Returns a copy, as callers erase fabrics on their way through it.
  [[nodiscard]] std::set<std::string> FabricsNaming(const std::string& node) const {
    const auto found = naming_.find(node);
    return found == naming_.end() ? std::set<std::string>() : found->second;
  }

  void RefreshMember(const std::string& node, Member& member) const {
    const MemberFacts facts = lookup_(node);
    member.is_fresh = facts.fresh;
    member.seen.reset();
    if (facts.inventory == nullptr) return;
    Pin pin{facts.uid};
    for (const Device& device : facts.inventory->devices) {
      if (member.domains.contains(device.domain)) pin.devices[device.domain].insert(device.id);
    }
    if (pin.devices.size() == member.domains.size()) member.seen = std::move(pin);
  }

  void PinAndServe(Fabric& fabric, Nodes& changed) const {
    const auto all = [&](const auto& test) {
      return std::all_of(fabric.members.begin(), fabric.members.end(),
                         [&](const auto& member) { return test(member.second); });
    };
    const bool pins =
        keeps_partial_ || all([](const Member& member) { return member.seen.has_value(); });
    for (auto& [node, member] : fabric.members) {
      if (pins && !member.pinned) member.pinned = member.seen;
    }
    const bool serves =
        keeps_partial_ || all([](const Member& member) { return member.is_intact(); });
    const bool would_serve =
        keeps_partial_ || all([](const Member& member) { return member.is_as_pinned(); });
    for (auto& [node, member] : fabric.members) {
      const bool is_served = serves && member.is_intact();
      const bool is_dormant = !is_served && would_serve && member.is_as_pinned();
      if (std::exchange(member.is_dormant, is_dormant) != is_dormant) changed.insert(node);
      if (std::exchange(member.is_served, is_served) != is_served) changed.insert(node);
    }
  }

  void Erase(const std::string& id, Nodes& changed) {
    for (const auto& [node, member] : fabrics_.at(id).members) {
      if (member.is_served || member.is_dormant) changed.insert(node);
      const auto naming = naming_.find(node);
      naming->second.erase(id);
      if (naming->second.empty()) naming_.erase(naming);
    }
    fabrics_.erase(id);
  }

  Lookup lookup_;
  bool keeps_partial_;
  std::map<std::string, Fabric> fabrics_;
  std::map<std::string, std::set<std::string>> naming_;  // by node: the fabrics that name it
};

}  // namespace gangfit::detail
