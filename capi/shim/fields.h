// Readers of the fields that several messages have. These throw BadInput or std::bad_alloc.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "capi/gangfit.h"
#include "capi/shim/records.h"
#include "gangfit/model.h"

namespace gangfit::capi {

// Each table for ReadEnum is indexed by the constants of gangfit.h, which are fixed whatever the
// C++ enums do.
inline constexpr std::array<std::optional<TaintEffect>, 4> kEffects = {
    std::nullopt, TaintEffect::kNoSchedule, TaintEffect::kPreferNoSchedule,
    TaintEffect::kNoExecute};

template <typename Enum, std::size_t kCount>
Enum ReadEnum(const std::array<Enum, kCount>& table, std::uint64_t value, std::string_view name) {
  if (value >= kCount) Refuse("unknown {} {}", name, value);
  return table.at(value);
}

// Reads an optional number. Without its flag it must be 0, so that a forgotten flag drops no rule.
template <typename Number>
std::optional<Number> ReadFlagged(Number value, std::uint64_t flag, std::string_view name) {
  if (flag != 0) return value;
  if (value != 0) Refuse("{} is {} without its flag", name, value);
  return std::nullopt;
}

inline std::optional<std::chrono::steady_clock::time_point> ReadDeadline(std::int64_t timeout_ns) {
  if (timeout_ns == 0) return std::nullopt;
  const auto now = std::chrono::steady_clock::now();
  const auto longest = std::chrono::steady_clock::time_point::max() - now;
  return now + std::clamp<std::chrono::nanoseconds>(std::chrono::nanoseconds(timeout_ns),
                                                    std::chrono::nanoseconds(-1), longest);
}

template <typename Value>
void InsertOnce(std::map<std::string, Value>& map, std::string key, Value value) {
  const auto [entry, is_new] = map.try_emplace(std::move(key), std::move(value));
  if (!is_new) Refuse("\"{}\" is repeated", absl::Utf8SafeCHexEscape(entry->first));
}

// Reads the labels, amounts and shares that both a batch of changes and a gang have.
class MapReader {
 public:
  template <typename Message>
  explicit MapReader(const Message& message)
      : text_(message.strings),
        labels_(message.labels, "labels"),
        amounts_(message.amounts, "amounts"),
        shares_(message.shares, "shares"),
        values_(message.values, "values") {}

  [[nodiscard]] std::vector<Share> ReadShares(gangfit_range range) const {
    return shares_.Map(range, [&](const gangfit_share& record) {
      RequireKnownFlags(record.flags, GANGFIT_SHARE_HAS_MEMORY | GANGFIT_SHARE_HAS_MEMORY_PERCENT);
      return Share{
          .resource = text_(record.resource),
          .count = record.count == 0 ? 1 : record.count,
          .memory = ReadFlagged(record.memory, record.flags & GANGFIT_SHARE_HAS_MEMORY, "memory"),
          .memory_percent =
              ReadFlagged(record.memory_percent, record.flags & GANGFIT_SHARE_HAS_MEMORY_PERCENT,
                          "memory_percent"),
          .profile = text_(record.profile),
          .cores = record.cores,
          .models = values_.Map(record.models, text_),
          .deny_models = values_.Map(record.deny_models, text_),
          .ids = values_.Map(record.ids, text_),
          .deny_ids = values_.Map(record.deny_ids, text_)};
    });
  }

  [[nodiscard]] Labels ReadLabels(gangfit_range range) const {
    Labels labels;
    labels_.ForEach(range, [&](const gangfit_label& label) {
      InsertOnce(labels, text_(label.key), text_(label.value));
    });
    return labels;
  }

  [[nodiscard]] Resources ReadResources(gangfit_range range) const {
    Resources resources;
    amounts_.ForEach(range, [&](const gangfit_amount& amount) {
      InsertOnce(resources, text_(amount.resource), amount.value);
    });
    return resources;
  }

 private:
  Strings text_;
  Records<gangfit_label> labels_;
  Records<gangfit_amount> amounts_;
  Records<gangfit_share> shares_;
  Records<gangfit_string> values_;
};

inline std::vector<DeviceUse> ReadUses(const Strings& text, const Records<gangfit_device_use>& uses,
                                       gangfit_range range) {
  return uses.Map(range, [&](const gangfit_device_use& use) {
    RequireKnownFlags(use.flags, GANGFIT_USE_HAS_START);
    return DeviceUse{text(use.id), ReadFlagged(use.start, use.flags, "start"),
                     text(use.template_name), text(use.request), text(use.shared_claim)};
  });
}

// Reads an array of holds whose strings and nodes lie in `message`.
template <typename Message>
std::vector<Hold> ReadHolds(const Message& message, const gangfit_array& array,
                            std::string_view name) {
  const Strings text(message.strings);
  const Records<gangfit_hold> holds(array, name);
  const Records<gangfit_string> values(message.values, "values");
  return holds.Map(holds.All(), [&](const gangfit_hold& record) {
    RequireKnownFlags(record.flags, GANGFIT_HOLD_CLOSED);
    return Hold{text(record.gang),
                record.priority,
                values.Map(record.nodes, text),
                absl::FromUnixNanos(record.until_ns),
                record.flags != 0,
                text(record.pool)};
  });
}

}  // namespace gangfit::capi
