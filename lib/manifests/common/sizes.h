// What the pods that a gang lacks add up to, and how to make that less.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "gangfit/gang.h"
#include "gangfit/plan.h"
#include "lib/manifests/common/accounts.h"
#include "lib/manifests/common/workload.h"

namespace gangfit::manifests {

enum class Size : std::uint8_t { kMinimum, kFull };

// Returns whether the gang's minimum can do without the groups that have a shortfall.
bool HasPodsForMinimum(const Workload& workload);

// Returns how many pods the gang lacks of that size, whatever its shortfalls.
std::int64_t LackingPods(const Group& root, const Workload& workload, Size size);

// One gang's bill against the quotas as they are.
class QuotaCheck {
 public:
  // It borrows the workload and the accounts.
  QuotaCheck(const Workload& workload, Bill bill, const Accounts& accounts)
      : workload_(&workload), bill_(std::move(bill)), accounts_(&accounts) {}

  // Returns why a quota bars the gang at that size, as in "needs 16 gpu, and ...", or nothing.
  [[nodiscard]] std::optional<std::string> Shortage(const Group& root, Size size) const;

  // Takes pods and copies above the minimums off the gang, the last first, for as long as that
  // brings it nearer to its quotas. Returns how many groups it made smaller.
  int Trim(GangRequest& request) const;

  // Returns what the plan's pods take of each account.
  [[nodiscard]] std::map<AccountId, double> Charges(const Plan& plan) const;
  [[nodiscard]] bool Covers(const Plan& plan) const;

 private:
  [[nodiscard]] double Cost(const Group& root, AccountId account, Size size) const;
  // Returns the sum of what each account lacks for the gang's full size.
  [[nodiscard]] double Excess(const Group& root) const;
  // Returns the least that a count may become, which keeps the minimum and every running member.
  [[nodiscard]] std::int64_t Least(const Group& group, const std::string& stem,
                                   bool of_copies) const;

  const Workload* workload_;
  Bill bill_;
  const Accounts* accounts_;
};

}  // namespace gangfit::manifests
