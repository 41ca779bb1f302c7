// Changes JSON or YAML so that it mostly still parses. A change of bytes seldom gets past the
// parser.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace gangfit::fuzz {

// A word, or a bracket with all that it holds.
struct TextValue {
  std::string_view key;  // the last one before it
  std::size_t start = 0;
  std::size_t size = 0;
};

inline std::vector<TextValue> ValuesOf(std::string_view text) {
  constexpr std::string_view kPunctuation = " \t\r\n\",:{}[]";
  std::vector<TextValue> values;
  std::vector<TextValue> open;
  std::string_view key;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '{' || text[at] == '[') open.push_back({key, at});
    if ((text[at] == '}' || text[at] == ']') && !open.empty()) {
      key = open.back().key;
      values.push_back({key, open.back().start, at + 1 - open.back().start});
      open.pop_back();
    }
    const std::size_t end = std::min(text.find_first_of(kPunctuation, at), text.size());
    if (end == at) continue;
    const std::string_view word = text.substr(at, end - at);
    if (text.substr(end).starts_with(':') || text.substr(end).starts_with("\":")) {
      key = word;
    } else {
      values.push_back({key, at, word.size()});
    }
    at = end - 1;
  }
  return values;
}

// One value becomes an extreme number, a copy of itself twice, or a value of `donor` under the same
// key; or it gets one of the donor's members beside it.
inline std::string MutateText(std::string_view text, std::string_view donor, unsigned seed) {
  constexpr std::array kNumbers = {"0",          "1",          "2",
                                   "3",          "7",          "64",
                                   "65",         "1024",       "-1",
                                   "2147483647", "4294967296", "4611686018427387904",
                                   "1e-9",       "1e308",      "9223372036854775807"};
  std::minstd_rand random(seed);
  const auto pick = [&](const auto& list) { return list[random() % list.size()]; };
  const std::vector<TextValue> values = ValuesOf(text);
  std::vector<TextValue> others = ValuesOf(donor);
  std::string result(text);
  if (values.empty() || others.empty()) return result;

  const TextValue value = pick(values);
  const char first = text[value.start];
  if (first >= '0' && first <= '9') return result.replace(value.start, value.size, pick(kNumbers));
  if (first == '{' && random() % 4 == 0)
    return result.insert(value.start, result.substr(value.start, value.size) + ",");
  if (first == '{' && random() % 4 != 0) {
    const TextValue other = pick(others);
    const std::size_t quotes = other.start > 0 && donor[other.start - 1] == '"' ? 1 : 0;
    const std::string added(donor.substr(other.start - quotes, other.size + 2 * quotes));
    return result.insert(value.start + 1, '"' + std::string(other.key) + "\": " + added + ",");
  }
  std::erase_if(others, [&](const TextValue& other) { return other.key != value.key; });
  if (others.empty()) return result;
  const TextValue other = pick(others);
  return result.replace(value.start, value.size, donor.substr(other.start, other.size));
}

}  // namespace gangfit::fuzz
