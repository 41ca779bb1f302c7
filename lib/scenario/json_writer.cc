#include "lib/scenario/json_writer.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gangfit/detail/base/assert.h"
#include "nlohmann/json.hpp"

namespace gangfit::encoding {
namespace {

std::string Quoted(std::string_view text) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::all_of(text.begin(), text.end(), is_plain))
    return std::string("\"").append(text).append("\"");
  return nlohmann::json(text).dump(-1, ' ', /*ensure_ascii=*/false,
                                   nlohmann::json::error_handler_t::replace);
}

}  // namespace

Json::Json() = default;
Json::Json(const Json& other) = default;
Json::Json(Json&& other) noexcept = default;
Json& Json::operator=(const Json& other) = default;
Json& Json::operator=(Json&& other) noexcept = default;
Json::~Json() = default;

Json::Json(std::initializer_list<Member> members) {
  for (const Member& member : members) Add(member.key) = member.value;
}

Json::Json(std::string_view text) : scalar_(Quoted(text)) {}
Json::Json(const std::string& text) : scalar_(Quoted(text)) {}
Json::Json(const char* text) : scalar_(Quoted(text)) {}
Json::Json(bool truth) : scalar_(truth ? "true" : "false") {}
Json::Json(double number) : scalar_(nlohmann::json(number).dump()) {}
Json::Json(std::int64_t number) : scalar_(std::to_string(number)) {}
Json::Json(std::uint64_t number) : scalar_(std::to_string(number)) {}

Json Json::List() { return std::vector<Json>(); }

Json& Json::operator[](std::string_view key) {
  GANGFIT_ASSERT(!is_list_ && scalar_.empty());
  const auto found = std::find(keys_.begin(), keys_.end(), key);
  if (found == keys_.end()) return Add(key);
  return children_[static_cast<std::size_t>(found - keys_.begin())];
}

void Json::push_back(Json item) {
  GANGFIT_ASSERT(keys_.empty() && scalar_.empty());
  is_list_ = true;
  children_.push_back(std::move(item));
}

void Json::AppendTo(std::string& out) const {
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

Json& Json::Add(std::string_view key) {
  keys_.emplace_back(key);
  return children_.emplace_back();
}

std::string JsonText(const Json& json) {
  std::string text;
  json.AppendTo(text);
  return text;
}

}  // namespace gangfit::encoding
