#include "lib/manifests/common/sizes.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "gangfit/detail/base/group_path.h"
#include "lib/manifests/common/paths.h"

namespace gangfit::manifests {
namespace {

// Adds up the cheapest way to fill a gang's groups.
struct Pricing {
  const Workload* workload;
  Size size;
  absl::FunctionRef<double(const std::string& stem)> price_of;
  bool heeds_shortfalls = false;

  [[nodiscard]] double Cheapest(std::vector<double> costs,
                                std::optional<std::int64_t> minimum) const {
    std::sort(costs.begin(), costs.end());
    const std::int64_t count = size == Size::kFull
                                   ? std::ssize(costs)
                                   : std::min(minimum.value_or(INT64_MAX), std::ssize(costs));
    return std::accumulate(costs.begin(), costs.begin() + count, 0.0);
  }

  [[nodiscard]] double OfCopy(const Group& group, const std::string& stem,
                              const std::string& path) const {
    if (heeds_shortfalls && workload->shortfalls.contains(stem))
      return std::numeric_limits<double>::infinity();
    if (group.groups.empty()) {
      const auto members = workload->members.find(path);
      const std::int64_t wanted =
          size == Size::kFull ? group.pods : group.min_pods.value_or(group.pods);
      const std::int64_t present =
          members == workload->members.end() ? 0 : std::ssize(members->second);
      return static_cast<double>(std::max<std::int64_t>(0, wanted - present)) * price_of(stem);
    }
    std::vector<double> children;
    for (const Group& child : group.groups) {
      std::vector<double> copies;
      for (std::int64_t copy = 0; copy < child.replicas; ++copy) {
        const bool is_like_the_last = copy > 0 && workload->members.empty();
        copies.push_back(is_like_the_last ? copies.back()
                                          : OfCopy(child, ChildPath(stem, child.name),
                                                   ChildPath(path, CopyName(child.name, copy))));
      }
      children.push_back(Cheapest(std::move(copies), child.min_replicas));
    }
    return Cheapest(std::move(children), group.min_groups);
  }
};

}  // namespace

std::int64_t LackingPods(const Group& root, const Workload& workload, Size size) {
  const auto one = [](const std::string& /*stem*/) { return 1.0; };
  return std::llround(std::min(Pricing{&workload, size, one}.OfCopy(root, "", ""), 1e18));
}

bool HasPodsForMinimum(const Workload& workload) {
  const auto free = [](const std::string& /*stem*/) { return 0.0; };
  return Pricing{&workload, Size::kMinimum, free, true}.OfCopy(workload.root(), "", "") == 0;
}

double QuotaCheck::Cost(const Group& root, AccountId account, Size size) const {
  const std::map<std::string, double>& prices = bill_.at(account);
  const auto price_of = [&](const std::string& stem) {
    return prices.contains(stem) ? prices.at(stem) : 0;
  };
  double cost = Pricing{workload_, size, price_of}.OfCopy(root, "", "");
  if (workload_->paid_at_creation.contains(account)) {
    for (const auto& [stem, leaf] : workload_->leaves)
      cost -= static_cast<double>(leaf.created) * price_of(stem);
  }
  return std::max(cost, 0.0);
}

std::optional<std::string> QuotaCheck::Shortage(const Group& root, Size size) const {
  for (const auto& [account, prices] : bill_) {
    const double cost = Cost(root, account, size);
    if (!accounts_->Covers(account, cost)) return accounts_->DescribeShortage(account, cost);
  }
  return std::nullopt;
}

double QuotaCheck::Excess(const Group& root) const {
  double excess = 0;
  for (const auto& [account, prices] : bill_) {
    const double cost = Cost(root, account, Size::kFull);
    if (!accounts_->Covers(account, cost)) excess += cost - std::max(0.0, accounts_->Left(account));
  }
  return excess;
}

std::int64_t QuotaCheck::Least(const Group& group, const std::string& stem, bool of_copies) const {
  std::int64_t least =
      of_copies ? group.min_replicas.value_or(group.replicas) : group.min_pods.value_or(group.pods);
  const auto depth = static_cast<std::size_t>(std::count(stem.begin(), stem.end(), '/'));
  for (const auto& [path, indexes] : workload_->members) {
    if (!IsAtOrBelow(path, stem)) continue;
    least = std::max(least, 1 + (of_copies ? CopyNumbersOf(path)[depth]
                                           : *std::max_element(indexes.begin(), indexes.end())));
  }
  return least;
}

int QuotaCheck::Trim(GangRequest& request) const {
  Group& root = request.gang.root;
  if (Excess(root) == 0) return 0;
  struct Knob {
    std::string stem;
    std::int64_t* count;
    std::int64_t least;
  };
  std::vector<Knob> knobs;
  ForEachGroup(root, [&](Group& group, const std::string& stem) {
    if (group.groups.empty()) knobs.push_back({stem, &group.pods, Least(group, stem, false)});
    if (!stem.empty()) knobs.push_back({stem, &group.replicas, Least(group, stem, true)});
  });
  int trimmed = 0;
  for (auto knob = knobs.rbegin(); knob != knobs.rend(); ++knob) {
    const std::int64_t full = *knob->count;
    if (knob->least >= full) continue;
    *knob->count = knob->least;
    const double best = Excess(root);
    std::int64_t low = knob->least;
    for (std::int64_t high = full; low < high;) {
      *knob->count = (low + high + 1) / 2;
      if (Excess(root) <= best) {
        low = *knob->count;
      } else {
        high = *knob->count - 1;
      }
    }
    *knob->count = low;
    trimmed += low < full ? 1 : 0;
  }
  // A group cannot be empty, so one that is trimmed to nothing is kept from every node instead.
  for (const Knob& knob : knobs) {
    if (*knob.count > 0) continue;
    *knob.count = 1;
    request.options.masks.push_back(
        {.group = knob.stem, .allow = std::vector<std::string>(), .rule = "quota"});
  }
  return trimmed;
}

std::map<AccountId, double> QuotaCheck::Charges(const Plan& plan) const {
  std::map<std::string, std::int64_t> pods;
  for (const PlacedPod& pod : plan.pods) ++pods[StemOf(pod.group)];
  std::map<AccountId, double> charges;
  for (const auto& [account, prices] : bill_) {
    for (const auto& [stem, price] : prices) {
      const std::int64_t paid =
          workload_->paid_at_creation.contains(account) ? workload_->leaves.at(stem).created : 0;
      charges[account] += static_cast<double>(std::max<std::int64_t>(0, pods[stem] - paid)) * price;
    }
  }
  return charges;
}

bool QuotaCheck::Covers(const Plan& plan) const {
  const std::map<AccountId, double> charges = Charges(plan);
  return std::all_of(charges.begin(), charges.end(), [&](const auto& charge) {
    return accounts_->Covers(charge.first, charge.second);
  });
}

}  // namespace gangfit::manifests
