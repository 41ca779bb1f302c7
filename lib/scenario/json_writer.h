// A JSON value to write. nlohmann's own tree allocates in its destructor, and so ends the process
// when memory has run out. Here it only spells the scalars.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace gangfit::encoding {

// A scalar, a list or a map. A map keeps its keys in the order in which they were set.
class Json {
 public:
  struct Member;

  static Json Map() { return {}; }
  static Json List();

  // These are out of line, as the writers make and drop hundreds of values.
  Json();
  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(const Json& other);
  Json& operator=(Json&& other) noexcept;
  ~Json();

  // NOLINTBEGIN(google-explicit-constructor): they let a value be written as a literal
  Json(std::initializer_list<Member> members);
  Json(std::string_view text);
  Json(const std::string& text);
  Json(const char* text);
  Json(bool truth);
  Json(double number);
  Json(std::int64_t number);
  Json(std::uint64_t number);
  template <std::signed_integral Integer>
  Json(Integer number) : Json(static_cast<std::int64_t>(number)) {}
  template <std::unsigned_integral Integer>
  Json(Integer number) : Json(static_cast<std::uint64_t>(number)) {}
  template <typename T>
  Json(const std::vector<T>& items) : is_list_(true), children_(items.begin(), items.end()) {}
  template <typename T>
  Json(const std::map<std::string, T>& members) {
    for (const auto& [key, value] : members) Add(key) = value;
  }
  // NOLINTEND(google-explicit-constructor)

  // Returns the member of a map, after a scan of its keys. A new key starts as an empty map.
  Json& operator[](std::string_view key);

  // Appends to a list. An empty map becomes a list.
  void push_back(Json item);
  std::vector<Json>& items() { return children_; }

  void AppendTo(std::string& out) const;

 private:
  Json& Add(std::string_view key);

  std::string scalar_;  // as it is written; empty for a list or map
  bool is_list_ = false;
  std::vector<std::string> keys_;
  std::vector<Json> children_;
};

struct Json::Member {
  std::string_view key;
  Json value;
};

// Returns the value on one line. Bytes that are not UTF-8 become U+FFFD.
std::string JsonText(const Json& json);

}  // namespace gangfit::encoding
