// How the scenario format spells its enums, and how messages quote its values.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "gangfit/detail/base/format.h"
#include "gangfit/gang.h"
#include "gangfit/model.h"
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
// The format has no word for DeviceRule::kNone: the key is left out.
inline constexpr std::array<std::string_view, 3> kDeviceRules = {"", "preferred", "required"};

// Cuts a long value short, so that a wrong file does not become the message.
inline std::string Quote(std::string_view text) {
  constexpr std::size_t kLongest = 100;
  return detail::Format("\"{}{}\"", text.substr(0, kLongest), text.size() > kLongest ? "..." : "");
}

template <typename Enum, std::size_t N>
std::string_view Of(Enum value, const std::array<std::string_view, N>& names) {
  const auto index = static_cast<std::size_t>(value);
  return index < N ? names[index] : "unknown";
}

// An absent field reads as the first value. One with an empty name cannot be spelt.
template <typename Enum, std::size_t N>
Enum Read(const Field& field, const std::array<std::string_view, N>& names) {
  if (!field) return Enum{};
  const std::string text = field.Text();
  std::string choices;
  for (std::size_t i = 0; i < N; ++i) {
    if (names[i].empty()) continue;
    if (names[i] == text) return static_cast<Enum>(i);
    choices.append(choices.empty() ? "" : ", ").append(names[i]);
  }
  field.Refuse(detail::Format("{} is not one of {}", Quote(text), choices));
  return Enum{};
}

}  // namespace gangfit::spelling
