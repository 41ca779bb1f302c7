// Quotas of every kind, as accounts of one resource each.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace gangfit::manifests {

using AccountId = std::size_t;

// Amounts are in the units of Resources. They are doubles because a pod may have part of a GPU.
struct Account {
  std::string title;  // as in "the capability of Queue team"
  std::string resource;
  double quota = 0;
  double used = 0;

  // As in Kueue's cohorts, an account may lend what it does not use to the others of its parent.
  std::optional<double> borrowing_limit;
  std::optional<double> lending_limit;
  std::optional<AccountId> parent;
  std::vector<AccountId> children;
};

// What each new pod of a gang takes of some accounts, by the path of its leaf with no copy numbers.
using Bill = std::map<AccountId, std::map<std::string, double>>;

class Accounts {
 public:
  AccountId Add(Account account);
  // Does nothing and returns false if that would close a loop.
  bool SetParent(AccountId child, AccountId parent);

  Account& operator[](AccountId id) { return accounts_[id]; }
  const Account& operator[](AccountId id) const { return accounts_[id]; }

  // Returns how much more may be taken, with all that can be borrowed.
  [[nodiscard]] double Left(AccountId id) const;
  [[nodiscard]] bool Covers(AccountId id, double amount) const;

  // Returns a sentence such as "it needs 16 nvidia.com/gpu, and ... has 8 left".
  [[nodiscard]] std::string DescribeShortage(AccountId id, double needed) const;

 private:
  // An account's own amounts with those that its children share.
  struct Totals {
    double quota = 0;
    double used = 0;
    double kept = 0;  // of the quota, which it does not lend
  };
  [[nodiscard]] Totals TotalsOf(AccountId id) const;

  std::vector<Account> accounts_;
};

}  // namespace gangfit::manifests
