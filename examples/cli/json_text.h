// Builds JSON as text, in ASCII. The page's data is only written, so it needs no tree.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "nlohmann/json.hpp"

namespace gangfit::cli::json {

// One JSON value, as it is written.
using Text = std::string;

// Bytes that are not UTF-8 become U+FFFD.
inline Text Write(const nlohmann::ordered_json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/true,
                    nlohmann::ordered_json::error_handler_t::replace);
}

inline Text String(std::string_view text) { return Write(std::string(text)); }
inline Text Number(double number) { return Write(number); }
inline Text Bool(bool truth) { return truth ? "true" : "false"; }

inline Text List(const std::vector<Text>& items) {
  Text list = "[";
  for (const Text& item : items) list.append(list.size() == 1 ? "" : ",").append(item);
  return list + "]";
}

inline Text Strings(std::vector<std::string> texts) {
  for (std::string& text : texts) text = String(text);
  return List(texts);
}

// A member whose value is the empty text is left out. Keys must need no escaping.
inline Text Object(std::initializer_list<std::pair<std::string_view, Text>> members) {
  Text object = "{";
  for (const auto& [key, value] : members) {
    if (value.empty()) continue;
    object.append(object.size() == 1 ? "\"" : ",\"").append(key).append("\":").append(value);
  }
  return object + "}";
}

}  // namespace gangfit::cli::json
