// What the writers of messages share. These throw BadInput or std::bad_alloc.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "capi/gangfit.h"
#include "capi/shim/records.h"
#include "gangfit/model.h"
#include "gangfit/plan.h"

namespace gangfit::capi {

inline void CheckTableSize(std::size_t size) {
  if (size > std::numeric_limits<std::uint32_t>::max())
    Refuse("the names in the result are past the limit of 4 GiB");
}

inline gangfit_string Append(std::string& table, std::string_view text) {
  CheckTableSize(table.size() + text.size());
  const gangfit_string string = {static_cast<std::uint32_t>(table.size()),
                                 static_cast<std::uint32_t>(text.size())};
  table += text;
  return string;
}

template <typename Record>
gangfit_array ArrayOf(const std::vector<Record>& records) {
  return {records.data(), records.size(), sizeof(Record)};
}

// Appends the record that `convert` makes of each value, and returns their range.
template <typename Values, typename Record, typename Convert>
gangfit_range AppendAll(const Values& values, std::vector<Record>& records, Convert convert) {
  const gangfit_range range = {static_cast<std::uint32_t>(records.size()),
                               static_cast<std::uint32_t>(values.size())};
  for (const auto& value : values) records.push_back(convert(value));
  return range;
}

inline gangfit_range AppendNames(const std::vector<std::string>& names, std::string& table,
                                 std::vector<gangfit_string>& records) {
  return AppendAll(names, records, [&](const std::string& name) { return Append(table, name); });
}

inline gangfit_range AppendUses(const std::vector<DeviceUse>& uses, std::string& table,
                                std::vector<gangfit_device_use>& records) {
  return AppendAll(uses, records, [&](const DeviceUse& use) {
    return gangfit_device_use{
        Append(table, use.id),      Append(table, use.template_name),
        use.start.value_or(0),      use.start ? std::uint32_t{GANGFIT_USE_HAS_START} : 0U,
        Append(table, use.request), Append(table, use.shared_claim)};
  });
}

inline gangfit_range AppendEvictions(const std::vector<Eviction>& evictions, std::string& table,
                                     std::vector<gangfit_eviction>& records) {
  return AppendAll(evictions, records, [&](const Eviction& eviction) {
    return gangfit_eviction{Append(table, eviction.pod), Append(table, eviction.node),
                            Append(table, Name(eviction.reason))};
  });
}

}  // namespace gangfit::capi
