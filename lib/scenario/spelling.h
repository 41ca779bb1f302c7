// How the scenario format spells its enums, and how messages quote its values.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "absl/types/span.h"
#include "lib/scenario/document.h"

namespace gangfit::spelling {

inline constexpr std::string_view kFormat = "gangfit/v1";
inline constexpr std::string_view kMilliResource = "cpu";  // the one counted in thousandths

// Each table is in the order of its enum.
inline constexpr std::array<std::string_view, 3> kTaintEffects = {"NoSchedule", "PreferNoSchedule",
                                                                  "NoExecute"};
inline constexpr std::array<std::string_view, 2> kTolerationOperators = {"Equal", "Exists"};
inline constexpr std::array<std::string_view, 6> kLabelOperators = {
    "In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"};
inline constexpr std::array<std::string_view, 3> kPodStates = {"running", "releasing", "done"};
inline constexpr std::array<std::string_view, 4> kDeviceTrusts = {"exact", "unenforced", "stale",
                                                                  "notReady"};
inline constexpr std::array<std::string_view, 3> kSharePolicies = {"leastFragmentation", "binpack",
                                                                   "spread"};
// The format has no word for DeviceRule::kNone or Moves::kNever: the key is left out.
inline constexpr std::array<std::string_view, 3> kDeviceRules = {"", "preferred", "required"};
inline constexpr std::array<std::string_view, 3> kMoves = {"", "whole", "singly"};

// Returns the text in quotes. It cuts a long one short, so that a wrong file does not become the
// message.
std::string Quote(std::string_view text);

template <typename Enum, std::size_t N>
std::string_view Of(Enum value, const std::array<std::string_view, N>& names) {
  const auto index = static_cast<std::size_t>(value);
  return index < N ? names[index] : "unknown";
}

// Returns the position of the field's text among `names`, or 0 if the field is absent or refused.
// An empty name cannot be spelt.
std::size_t ReadPosition(const Field& field, absl::Span<const std::string_view> names);

// Reads an enum by its table. An absent field reads as the first value.
template <typename Enum>
Enum Read(const Field& field, absl::Span<const std::string_view> names) {
  return static_cast<Enum>(ReadPosition(field, names));
}

}  // namespace gangfit::spelling
