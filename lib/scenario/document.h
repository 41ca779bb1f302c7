// A JSON or YAML document as a tree with line numbers, and typed access whose errors say where the
// fault is. The readers of the core and of lib/manifests share it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <iosfwd>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/gang.h"
#include "gangfit/inventory.h"
#include "gangfit/model.h"
#include "gangfit/origin.h"
#include "gangfit/quantity.h"

namespace gangfit {

// One scalar, list or map of a document. A scalar keeps its spelling and has no type, so no digit
// of a number is lost and the label `rack: 01` stays "01".
struct Value {
  enum class Kind { kNull, kScalar, kList, kMap };

  Kind kind = Kind::kNull;
  std::int64_t line = 1;  // in a map, that of its key
  std::string key;        // in a map
  std::string text;       // of a scalar
  std::vector<Value> children;

  // Returns the capacity that a parser should give a list or map that comes after `sibling`, which
  // may be null.
  static std::size_t LikelyChildren(const Value* sibling) {
    constexpr std::size_t kUsual = 4;
    const bool is_like = sibling != nullptr && sibling->key.empty() && !sibling->children.empty();
    return is_like ? std::min(sibling->children.size(), 2 * kUsual) : kUsual;
  }

  // Returns the child under this key, or null. It scans the children.
  [[nodiscard]] const Value* Find(std::string_view child_key) const;
};

// A sink is offered each element of a document's top-level `items` as soon as it is parsed, with
// the document so far. An element for which it returns true is left out of the tree.
using ItemSink = std::function<absl::StatusOr<bool>(const Value& document, const Value& item)>;

// Parses one JSON value and leaves what follows it unread. `position` is where the text starts,
// and afterwards where it ended.
absl::StatusOr<Value> ParseJson(std::streambuf& text, Origin& position, const ItemSink& sink = {});

// Parses a text that is one JSON value and nothing more.
absl::StatusOr<Value> ParseJson(std::string_view text);

class Field;

// Keeps the first fault found in a tree, so that a reader can take all its fields and check once.
// A repeated key is such a fault. `root` must outlive the document, and the document its fields.
class Document {
 public:
  // `subject`, such as `Node "n0"`, opens every message.
  Document(const Value& root, std::string file, std::string subject = {});
  [[nodiscard]] Field root();
  [[nodiscard]] const absl::Status& status() const { return status_; }

 private:
  friend class Field;
  const Value* root_;
  std::string file_;
  std::string subject_;
  absl::Status status_;
};

// A place in a Document. It may be absent, which null also counts as. An absent field, and one of
// the wrong form, reads as empty; the latter also fails the document.
class Field {
 public:
  explicit operator bool() const;
  // Returns the member of a map, which may be absent. `key` must outlive the result.
  [[nodiscard]] Field operator[](std::string_view key) const;
  // Returns this field, and fails the document if it is absent.
  [[nodiscard]] Field Required() const;

  [[nodiscard]] std::vector<Field> Items() const;    // of a list
  [[nodiscard]] std::vector<Field> Members() const;  // of a map
  [[nodiscard]] std::string Text() const;
  // As Text, without a copy. The view lasts as long as the tree.
  [[nodiscard]] std::string_view TextView() const;
  [[nodiscard]] std::vector<std::string> Texts() const;
  [[nodiscard]] std::optional<bool> Bool() const;
  [[nodiscard]] std::optional<std::int64_t> Integer(
      std::int64_t min = 0, std::int64_t max = std::numeric_limits<std::int64_t>::max()) const;

  [[nodiscard]] std::optional<double> Number() const;    // finite
  [[nodiscard]] std::optional<absl::Time> Time() const;  // RFC 3339, and finite

  // These read what scenarios and Kubernetes objects spell alike.
  [[nodiscard]] Labels AsLabels() const;
  [[nodiscard]] Resources AsResources(Rounding rounding) const;
  [[nodiscard]] std::vector<Taint> AsTaints() const;
  [[nodiscard]] std::vector<Toleration> AsTolerations() const;
  [[nodiscard]] AffinityTerm AsRequirements() const;
  // These read lists as a scenario has them.
  [[nodiscard]] std::vector<DeviceLink> AsDeviceLinks() const;
  [[nodiscard]] std::vector<DeviceUse> AsDeviceUses() const;
  [[nodiscard]] std::vector<Device> AsDevices() const;
  [[nodiscard]] std::vector<Share> AsShares() const;  // also from one that is in no list

  [[nodiscard]] DevicePolicy AsDevicePolicy() const;  // Volcano's `deviceTopology`

  // Fails the document if this map has any other key.
  void AllowOnly(std::initializer_list<std::string_view> keys) const;
  // Fails the document with the message Describe(cause).
  void Refuse(std::string_view cause) const;
  // The same for a cause that is still to be formatted.
  template <class First, class... Rest>
  void Refuse(fmt::format_string<First, Rest...> format, First&& first, Rest&&... rest) const {
    RefuseErased(detail::TextOfFormat(format), fmt::make_format_args(first, rest...));
  }
  // The same for a parser's refusal of this field. If the parser ran out of memory, it throws
  // std::bad_alloc.
  void Refuse(const absl::Status& fault) const;
  // Returns a message such as `job.yaml:7: gangs[llm].groups[decode].pods: <cause>`. It costs by
  // the document's size.
  [[nodiscard]] std::string Describe(std::string_view cause) const;

  // Returns a copy of all that is at this place, which is null if it is absent.
  [[nodiscard]] Value Copy() const { return *this ? *value_ : Value(); }

  [[nodiscard]] std::string_view key() const;
  [[nodiscard]] Origin origin() const;

 private:
  friend class Document;
  Field(Document* document, const Value* value, std::string_view missing_key = {})
      : document_(document), value_(value), missing_key_(missing_key) {}
  void RefuseErased(fmt::string_view format, fmt::format_args args) const;
  // Returns whether the field is present and of that kind. Another kind fails the document.
  [[nodiscard]] bool HasKind(Value::Kind kind) const;
  [[nodiscard]] std::vector<Field> Children(Value::Kind kind) const;

  Document* document_;
  const Value* value_;  // with `missing_key_`, the map that lacks it
  std::string_view missing_key_;
};

// Calls `visit` on the root of a JSON text, and returns the first fault of the text or its fields.
absl::Status VisitJson(std::string_view text, absl::FunctionRef<void(const Field& root)> visit);

// Returns what `read` makes of the root of a JSON text, or the first fault.
template <typename Read>
auto ReadJson(std::string_view text, Read read)
    -> absl::StatusOr<decltype(read(std::declval<Field>()))> {
  decltype(read(std::declval<Field>())) value;
  absl::Status status = VisitJson(text, [&](const Field& root) { value = read(root); });
  if (!status.ok()) return status;
  return value;
}

}  // namespace gangfit
