// Messages of the C ABI to and from the values of the C++ API. Only their form is checked here;
// what they mean is for the core to judge. All of these throw BadInput or std::bad_alloc.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "capi/gangfit.h"
#include "gangfit/changes.h"
#include "gangfit/gang.h"
#include "gangfit/inventory.h"
#include "gangfit/ledger.h"
#include "gangfit/model.h"
#include "gangfit/plan.h"

struct gangfit_cancel {
  std::atomic<bool> flag{false};
};

namespace gangfit::capi {

Changes ReadChanges(const gangfit_changes* message);
InventoryUpdate ReadInventoryUpdate(const gangfit_inventory_update* message);
LedgerStep ReadStep(std::uint32_t step);
Gang ReadGang(const gangfit_gang* message);
PlaceOptions ReadOptions(const gangfit_place_options* message);  // null stands for the defaults
std::vector<GangRequest> ReadRequests(const gangfit_array& requests);
Plan ReadPlan(const gangfit_plan* message);
std::vector<std::string> ReadNames(const gangfit_text& strings, const gangfit_array& array,
                                   std::string_view name);

// A plan message together with the memory that it points into.
struct OwnedPlan : gangfit_plan {
  std::string string_storage;
  std::vector<gangfit_placed_pod> pod_storage;
  std::vector<gangfit_device_use> use_storage;
  std::vector<std::int64_t> cost_storage;
  std::vector<gangfit_eviction> eviction_storage;
  gangfit_hold hold_storage;
  std::vector<gangfit_string> value_storage;
};

std::unique_ptr<OwnedPlan> WritePlan(const Plan& plan);

}  // namespace gangfit::capi
