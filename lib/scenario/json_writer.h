// A JSON value to write. nlohmann's own tree allocates in its destructor, and so ends the process
// when memory has run out. Here it only spells the scalars.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "nlohmann/json.hpp"

namespace gangfit::encoding {

// A map keeps its keys in the order in which they were set.
class Json {
 public:
  struct Member;

  static Json Map() { return {}; }
  static Json List() { return std::vector<Json>(); }

  // NOLINTBEGIN(google-explicit-constructor): they let a value be written as a literal
  Json() = default;
  Json(std::initializer_list<Member> members);
  Json(std::string_view text) : scalar_(Quoted(text)) {}
  Json(const std::string& text) : scalar_(Quoted(text)) {}
  Json(const char* text) : scalar_(Quoted(text)) {}
  Json(bool truth) : scalar_(truth ? "true" : "false") {}
  Json(double number) : scalar_(nlohmann::json(number).dump()) {}
  template <std::integral Integer>
  Json(Integer number) : scalar_(std::to_string(number)) {}
  template <typename T>
  Json(const std::vector<T>& items) : is_list_(true), children_(items.begin(), items.end()) {}
  template <typename T>
  Json(const std::map<std::string, T>& members) {
    for (const auto& [key, value] : members) Add(key) = value;
  }
  // NOLINTEND(google-explicit-constructor)

  // Of a map. A new key starts as an empty map.
  Json& operator[](std::string_view key) {
    const auto found = std::find(keys_.begin(), keys_.end(), key);
    if (found == keys_.end()) return Add(key);
    return children_[static_cast<std::size_t>(found - keys_.begin())];
  }

  // An empty map becomes a list.
  void push_back(Json item) {
    is_list_ = true;
    children_.push_back(std::move(item));
  }
  std::vector<Json>& items() { return children_; }

  void AppendTo(std::string& out) const {
    out += scalar_;
    if (!scalar_.empty()) return;
    out += is_list_ ? '[' : '{';
    for (std::size_t i = 0; i < children_.size(); ++i) {
      if (i > 0) out += ',';
      if (!is_list_) out.append(Quoted(keys_[i])).push_back(':');
      children_[i].AppendTo(out);
    }
    out += is_list_ ? ']' : '}';
  }

 private:
  static std::string Quoted(std::string_view text) {
    const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
    if (std::all_of(text.begin(), text.end(), is_plain))
      return std::string("\"").append(text).append("\"");
    return nlohmann::json(text).dump(-1, ' ', /*ensure_ascii=*/false,
                                     nlohmann::json::error_handler_t::replace);
  }

  Json& Add(std::string_view key) {
    keys_.emplace_back(key);
    return children_.emplace_back();
  }

  std::string scalar_;  // as it is written; empty for a list or map
  bool is_list_ = false;
  std::vector<std::string> keys_;
  std::vector<Json> children_;
};

struct Json::Member {
  std::string_view key;
  Json value;
};

inline Json::Json(std::initializer_list<Member> members) {
  for (const Member& member : members) Add(member.key) = member.value;
}

// On one line. Bytes that are not UTF-8 become U+FFFD.
inline std::string JsonText(const Json& json) {
  std::string text;
  json.AppendTo(text);
  return text;
}

}  // namespace gangfit::encoding
