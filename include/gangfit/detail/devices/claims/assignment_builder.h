// Turns claimants and the devices within their reach into an AssignmentProblem, and its picks back
// into devices. It costs by the requests times the devices of their nodes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <numeric>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/devices/claims/assign.h"
#include "gangfit/detail/devices/claims/assignment_search.h"
#include "gangfit/detail/devices/claims/requests.h"
#include "gangfit/limits.h"

namespace gangfit::detail {

// Builds one problem. It borrows the room and the claimants.
class AssignmentBuilder {
 public:
  AssignmentBuilder(const DeviceRoom& room, absl::Span<const Claimants* const> all,
                    ClaimScope scope)
      : room_(&room), all_(all), scope_(scope) {
    for (std::size_t i = 0; i < all.size() && scope == ClaimScope::kCluster; ++i) {
      for (const DeviceClaim& claim : all[i]->claims.back().selection.claims()) {
        if (!claim.shared_as.empty())
          shared_.try_emplace(claim.shared_as, Shared{&claim}).first->second.owners.push_back(i);
      }
    }
    for (const auto& [name, shared] : shared_) AddShared(shared);
    for (std::size_t i = 0; i < all.size(); ++i) AddOwn(i);
    FormLots();
  }

  // Returns whether it is plain without a search that they do not all fit.
  [[nodiscard]] bool is_hopeless() const { return is_hopeless_; }
  [[nodiscard]] const AssignmentProblem& problem() const { return problem_; }
  [[nodiscard]] std::int64_t work() const { return kFixedWork + matches_ / 2; }

  // Calls `visit` on each part that is the claimants' own, and so has a copy for each of their
  // pods.
  template <class Visit>
  void ForEachPartOf(std::size_t claimants, const Visit& visit) {
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      if (sources_[i].shared == nullptr && sources_[i].owner == claimants) visit(problem_.parts[i]);
    }
  }

  // Returns the devices of each of the claimants.
  // REQUIRES: the picks serve every part.
  [[nodiscard]] std::vector<std::vector<DeviceUse>> UsesOf(
      absl::Span<const AssignmentSearch::Pick> picks) const {
    std::vector<std::vector<DeviceUse>> uses(all_.size());
    std::vector<std::size_t> used(members_.size());
    for (const AssignmentSearch::Pick& pick : picks) {
      const Source& source = sources_[pick.part];
      const std::size_t lot =
          problem_.parts[pick.part].needs[pick.need][pick.option].lots[pick.position];
      const DeviceUse use{
          .id = candidates_[members_[lot][used[lot]++]].device->id,
          .request = std::string(source.requests[pick.need][pick.option]),
          .shared_claim = source.shared != nullptr ? source.shared->claim->shared_as : ""};
      for (const std::size_t owner :
           source.shared != nullptr ? source.shared->owners : std::vector{source.owner})
        uses[owner].push_back(use);
    }
    for (const auto& [name, shared] : shared_) {
      const HeldClaim* const held = room_->claims().Find(shared.claim->shared_as);
      if (held == nullptr) continue;
      for (const std::size_t owner : shared.owners) {
        for (const auto& [key, users] : held->users)
          uses[owner].push_back({.id = key.second,
                                 .request = held->RequestOf(key.second),
                                 .shared_claim = shared.claim->shared_as});
      }
    }
    return uses;
  }

 private:
  using Option = AssignmentProblem::Option;
  using Part = AssignmentProblem::Part;

  static constexpr std::int64_t kFixedWork = 32;

  struct Shared {
    const DeviceClaim* claim;
    std::vector<std::size_t> owners;  // among the claimants
  };
  // What a part stands for.
  struct Source {
    std::size_t owner = 0;
    const Shared* shared = nullptr;
    // The names of the requests, by need and option. That of a plain one is empty.
    std::vector<std::vector<std::string_view>> requests;
  };
  // A free device that some option may take. Until the lots are formed, options list these.
  struct Candidate {
    const Device* device;
    Slot node;
    std::vector<std::size_t> options;
  };
  // The needs of one pod or of one shared claim, before they are cut into parts.
  struct Draft {
    Part part;
    Source source;
    std::map<ResourceId, std::size_t> domain_rules;
  };

  // Returns the position of an attribute. The empty name stands for the local domain.
  std::size_t AttributeNamed(std::string_view name) {
    const auto known = std::find(attributes_.begin(), attributes_.end(), name);
    if (known != attributes_.end()) return static_cast<std::size_t>(known - attributes_.begin());
    attributes_.push_back(name);
    return attributes_.size() - 1;
  }

  // Returns whether the pods' node can give the device by its id, and the device is healthy.
  [[nodiscard]] bool IsUsable(const Claimants& pods, std::size_t index) const {
    const NodeDevices& devices = *room_->On(pods.node);
    const ResourceId resource = devices.pools[devices.list->PoolOf(index)].resource;
    const Claim& any = pods.claims.back();
    const bool has_ids =
        !resource.valid() || VisibilityOf(&devices, pods.has_unknown_ids,
                                          {.resource = resource, .overlooked = any.overlooked}) ==
                                 DeviceVisibility::kIds;
    return has_ids && (devices.list->devices()[index].healthy || any.any_health);
  }

  // Returns whether every pod of the shared claim can use the device from its own node.
  [[nodiscard]] bool AllReach(const Shared& shared, const DeviceKey& key) const {
    return std::all_of(shared.owners.begin(), shared.owners.end(), [&](std::size_t owner) {
      const Claimants& pods = *all_[owner];
      const NodeDevices* const devices = room_->On(pods.node);
      const auto index = devices != nullptr ? devices->list->Find(key.second) : std::nullopt;
      return index && (devices->list->devices()[*index].remote ? Slot() : pods.node) == key.first &&
             IsUsable(pods, *index);
    });
  }

  // Returns whether the device is free, and is one that the pod may have under the rules of
  // `bound`.
  [[nodiscard]] bool IsOpen(const Source& source, std::size_t index, const Claim* bound) const {
    const Claimants& pods = *all_[source.owner];
    const NodeDevices& devices = *room_->On(pods.node);
    const Device& device = devices.list->devices()[index];
    const bool is_free = device.remote ? scope_ == ClaimScope::kOneNode ||
                                             !room_->claims().remote_users.contains(device.id)
                                       : devices.users[index] == 0;
    return is_free && IsUsable(pods, index) &&
           (bound == nullptr || bound->Allows(devices.pools[devices.list->PoolOf(index)])) &&
           (source.shared == nullptr || AllReach(*source.shared, KeyOf(pods.node, device)));
  }

  // Returns the most devices that the request matches on any node of the shared claim's pods.
  std::int64_t MostMatches(const DeviceRequest& request, const Shared& shared) {
    std::int64_t most = 0;
    for (const std::size_t owner : shared.owners) {
      const NodeDevices* const devices = room_->On(all_[owner]->node);
      if (devices == nullptr) continue;
      const std::vector<Device>& listed = devices->list->devices();
      matches_ += std::ssize(listed);
      most = std::max<std::int64_t>(
          most, std::count_if(listed.begin(), listed.end(), [&](const Device& device) {
            return MatchesRequest(request, device);
          }));
    }
    return most;
  }

  // Adds the request as an option of the draft's last need, unless nothing could serve it. `bound`
  // has the device rules that bind it, if any do. A plain request has no name.
  Option* AddOption(const DeviceRequest& request, const Claim* bound, Draft& draft) {
    const Slot node = all_[draft.source.owner]->node;
    const NodeDevices* const devices = room_->On(node);
    Option option{request.all ? 0 : request.count};
    for (std::size_t i = 0; devices != nullptr && i < devices->users.size(); ++i, ++matches_) {
      const Device& device = devices->list->devices()[i];
      if (request.name.empty() && bound != nullptr
              ? devices->pools[devices->list->PoolOf(i)].resource != bound->resource
              : !MatchesRequest(request, device))
        continue;
      option.count += request.all ? 1 : 0;
      if (!IsOpen(draft.source, i, bound) || !ToleratesAll(request.tolerations, device.taints))
        continue;
      const auto [known, added] =
          positions_.try_emplace({device.remote ? Slot() : node, device.id}, candidates_.size());
      if (added) candidates_.push_back({&device, node});
      candidates_[known->second].options.push_back(options_);
      option.lots.push_back(known->second);
    }
    ++options_;
    // It must be all for each of the pods, or the answer would depend on which of them came first.
    if (request.all && draft.source.shared != nullptr)
      option.count = MostMatches(request, *draft.source.shared);
    if (option.count == 0 || std::ssize(option.lots) < option.count) return nullptr;
    if (bound != nullptr && bound->one_domain) {
      const auto [rule, added] =
          draft.domain_rules.try_emplace(bound->resource, draft.part.rules.size());
      if (added) draft.part.rules.push_back({AttributeNamed("")});
      option.rules.push_back(rule->second);
    }
    draft.source.requests.back().push_back(request.name);
    return &draft.part.needs.back().emplace_back(std::move(option));
  }

  static void AddNeed(Draft& draft) {
    draft.part.needs.emplace_back();
    draft.source.requests.emplace_back();
  }

  // Returns the pod's claim that has the device rules for the request, or null.
  [[nodiscard]] const Claim* RulesOf(const DeviceRequest& request, const Source& source) const {
    const NodeDevices* const devices = room_->On(all_[source.owner]->node);
    if (source.shared != nullptr || request.resource.empty() || devices == nullptr) return nullptr;
    for (const DevicePool& pool : devices->list->pools()) {
      if (devices->list->devices()[pool.devices.front()].resource != request.resource) continue;
      for (const Claim& claim : all_[source.owner]->claims) {
        if (claim.resource == pool.resource) return &claim;
      }
    }
    return nullptr;
  }

  void AddClaim(const DeviceClaim& claim, Draft& draft) {
    const std::size_t first_rule = draft.part.rules.size();
    for (const DeviceConstraint& constraint : claim.constraints)
      draft.part.rules.push_back({AttributeNamed(constraint.attribute), constraint.distinct});
    for (std::size_t i = 0; i < claim.requests.size(); ++i) {
      const DeviceRequest& request = claim.requests[i];
      if (i == 0 || !AreAlternatives(claim.requests[i - 1], request)) AddNeed(draft);
      Option* const option = AddOption(request, RulesOf(request, draft.source), draft);
      for (std::size_t rule = 0; option != nullptr && rule < claim.constraints.size(); ++rule) {
        if (Covers(claim.constraints[rule], request.name))
          option->rules.push_back(first_rule + rule);
      }
    }
  }

  // A claim that some pod has already takes nothing more, and only ties its pods to its devices.
  void AddShared(const Shared& shared) {
    if (const HeldClaim* const held = room_->claims().Find(shared.claim->shared_as)) {
      for (const auto& [key, users] : held->users)
        is_hopeless_ = is_hopeless_ || !AllReach(shared, key) || !room_->IsHeldSoundly(*held, key);
      return;
    }
    Draft draft{.source = {shared.owners.front(), &shared}};
    AddClaim(*shared.claim, draft);
    AddParts(draft);
  }

  void AddOwn(std::size_t owner) {
    const Claimants& pods = *all_[owner];
    Draft draft{.part = {.copies = pods.pods}, .source = {owner}};
    for (const Claim& claim : pods.claims) {
      if (claim.only_selects() || !IsAssigned(room_->On(pods.node), pods.has_unknown_ids, claim))
        continue;
      AddNeed(draft);
      if (claim.shares.empty() && claim.count <= limits::kNodeDevices) {
        plain_.count = static_cast<std::int32_t>(claim.count);
        AddOption(plain_, &claim, draft);
      }
    }
    for (const DeviceClaim& claim : pods.claims.back().selection.claims()) {
      if (claim.shared_as.empty()) AddClaim(claim, draft);
    }
    AddParts(draft);
  }

  // Adds a part for each set of the draft's needs that rules tie together.
  void AddParts(Draft& draft) {
    std::vector<AssignmentProblem::Need>& needs = draft.part.needs;
    std::vector<std::size_t> leader(needs.size());
    std::iota(leader.begin(), leader.end(), std::size_t{0});
    std::map<std::size_t, std::size_t> first_need;  // by rule
    for (std::size_t i = 0; i < needs.size(); ++i) {
      is_hopeless_ = is_hopeless_ || needs[i].empty();
      for (const Option& option : needs[i]) {
        for (const std::size_t rule : option.rules) {
          const std::size_t other = leader[first_need.try_emplace(rule, i).first->second];
          const std::size_t own = leader[i];
          std::replace(leader.begin(), leader.end(), std::max(other, own), std::min(other, own));
        }
      }
    }
    std::vector<std::size_t> part_of(needs.size());
    for (std::size_t i = 0; i < needs.size(); ++i) {
      part_of[i] = leader[i] == i ? problem_.parts.size() : part_of[leader[i]];
      if (leader[i] == i) {
        problem_.parts.push_back({.rules = draft.part.rules, .copies = draft.part.copies});
        sources_.push_back({draft.source.owner, draft.source.shared});
      }
      problem_.parts[part_of[i]].needs.push_back(std::move(needs[i]));
      sources_[part_of[i]].requests.push_back(std::move(draft.source.requests[i]));
    }
  }

  // Returns a lot of no devices yet that is like this one.
  AssignmentProblem::Lot LotLike(const Candidate& candidate) {
    const Device& device = *candidate.device;
    AssignmentProblem::Lot lot;
    for (const std::string_view name : attributes_) {
      const auto found = device.attributes.find(std::string(name));
      const bool has_it = name.empty() ? !device.domain.empty() : found != device.attributes.end();
      lot.values.push_back(!has_it ? AssignmentProblem::kMissing
                                   : values_
                                         .try_emplace(name.empty() ? device.domain : found->second,
                                                      static_cast<std::int32_t>(values_.size()))
                                         .first->second);
    }
    for (const auto& [name, amount] : device.consumes) {
      const auto [counter, added] =
          counters_.try_emplace({candidate.node, name}, problem_.counters.size());
      if (added) problem_.counters.push_back(room_->On(candidate.node)->CounterLeft(name));
      if (amount > 0) lot.consumes.emplace_back(counter->second, amount);
    }
    return lot;
  }

  void FormLots() {
    using Likeness = std::tuple<std::vector<std::size_t>, std::vector<std::int32_t>,
                                std::vector<std::pair<std::size_t, std::int64_t>>>;
    std::map<Likeness, std::size_t> lots;
    std::vector<std::size_t> lot_of;
    for (std::size_t i = 0; i < candidates_.size() && !is_hopeless_; ++i) {
      AssignmentProblem::Lot lot = LotLike(candidates_[i]);
      const auto [known, added] = lots.try_emplace(
          {std::move(candidates_[i].options), lot.values, lot.consumes}, members_.size());
      if (added) {
        problem_.lots.push_back(std::move(lot));
        members_.emplace_back();
      }
      ++problem_.lots[lot_of.emplace_back(known->second)].size;
      members_[known->second].push_back(i);
    }
    if (is_hopeless_) return;
    for (Part& part : problem_.parts) {
      for (AssignmentProblem::Need& need : part.needs) {
        for (Option& option : need) {
          std::erase_if(option.lots, [&](std::size_t candidate) {
            return members_[lot_of[candidate]].front() != candidate;
          });
          for (std::size_t& entry : option.lots) entry = lot_of[entry];
        }
      }
    }
  }

  const DeviceRoom* room_;
  absl::Span<const Claimants* const> all_;
  ClaimScope scope_;
  DeviceRequest plain_;
  bool is_hopeless_ = false;
  std::int64_t matches_ = 0;  // of a request with a device
  std::size_t options_ = 0;
  std::map<std::string_view, Shared> shared_;
  std::vector<std::string_view> attributes_;
  std::map<std::string_view, std::int32_t> values_;
  std::map<std::pair<Slot, std::string_view>, std::size_t> counters_;
  std::map<std::pair<Slot, std::string_view>, std::size_t> positions_;  // of the candidates
  std::vector<Candidate> candidates_;
  std::vector<std::vector<std::size_t>> members_;  // the candidates of each lot
  std::vector<Source> sources_;                    // beside the parts
  AssignmentProblem problem_;
};

}  // namespace gangfit::detail
