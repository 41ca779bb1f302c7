#include "lib/manifests/common/accounts.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "gangfit/detail/base/format.h"

namespace gangfit::manifests {
namespace {

std::string DescribeAmount(const std::string& resource, double amount) {
  constexpr double kGibibyte = 1 << 30;
  if (resource == "cpu" || resource.ends_with(".cpu"))
    return detail::Format("{:.10g}", amount / 1000);
  const bool is_bytes = resource == "memory" || resource.ends_with(".memory") ||
                        resource.ends_with("storage") || absl::StrContains(resource, "hugepages-");
  return is_bytes ? detail::Format("{:.6g}Gi", amount / kGibibyte)
                  : detail::Format("{:.10g}", amount);
}

}  // namespace

AccountId Accounts::Add(Account account) {
  accounts_.push_back(std::move(account));
  return accounts_.size() - 1;
}

bool Accounts::SetParent(AccountId child, AccountId parent) {
  for (std::optional<AccountId> at = parent; at; at = accounts_[*at].parent) {
    if (*at == child) return false;
  }
  accounts_[child].parent = parent;
  accounts_[parent].children.push_back(child);
  return true;
}

Accounts::Totals Accounts::TotalsOf(AccountId id) const {
  const Account& account = accounts_[id];
  Totals totals{account.quota, account.used};
  for (const AccountId child : account.children) {
    const Totals below = TotalsOf(child);
    totals.quota += below.quota - below.kept;
    totals.used += std::max(0.0, below.used - below.kept);
  }
  if (account.lending_limit) totals.kept = std::max(0.0, totals.quota - *account.lending_limit);
  return totals;
}

double Accounts::Left(AccountId id) const {
  const Account& account = accounts_[id];
  const auto [quota, used, kept] = TotalsOf(id);
  if (!account.parent) return quota - used;
  double shared = Left(*account.parent);
  if (account.borrowing_limit)
    shared = std::min(shared, quota - std::max(used, kept) + *account.borrowing_limit);
  return std::max(0.0, kept - used) + shared;
}

bool Accounts::Covers(AccountId id, double amount) const {
  constexpr double kRounding = 1e-6;  // so that ten tenths of a GPU are one
  return amount == 0 || amount <= Left(id) + kRounding;
}

std::string Accounts::DescribeShortage(AccountId id, double needed) const {
  const Account& account = accounts_[id];
  const std::string& resource = account.resource;
  return detail::Format("needs {} {}, and {} has {} left{} {}", DescribeAmount(resource, needed),
                        resource, account.title, DescribeAmount(resource, std::max(0.0, Left(id))),
                        account.parent ? " with what it may borrow, on a quota of" : " of",
                        DescribeAmount(resource, account.quota));
}

}  // namespace gangfit::manifests
