#include "lib/scenario/document.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/time/time.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/format.h"
#include "lib/scenario/spelling.h"

namespace gangfit {
namespace {

// Returns the second use of some key that one map under `value` has twice, or null.
const Value* FindRepeatedKey(const Value& value) {
  if (value.kind == Value::Kind::kMap && value.children.size() > 1) {
    std::vector<std::pair<std::string_view, const Value*>> keys;
    keys.reserve(value.children.size());
    for (const Value& child : value.children) keys.emplace_back(child.key, &child);
    std::sort(keys.begin(), keys.end());
    for (std::size_t i = 1; i < keys.size(); ++i) {
      if (keys[i].first == keys[i - 1].first) return keys[i].second;
    }
  }
  for (const Value& child : value.children) {
    if (const Value* repeated = FindRepeatedKey(child)) return repeated;
  }
  return nullptr;
}

// Only messages need paths, so fields carry none and this searches for one. An element of a list
// goes by its name if it has one.
std::optional<std::string> PathToValue(const Value& from, const Value* target) {
  if (&from == target) return "";
  for (std::size_t i = 0; i < from.children.size(); ++i) {
    const Value& child = from.children[i];
    const std::optional<std::string> rest = PathToValue(child, target);
    if (!rest) continue;
    if (from.kind == Value::Kind::kMap) return detail::Format(".{}{}", child.key, *rest);
    const Value* name = child.Find("name");
    const bool named = name != nullptr && !name->text.empty();
    return detail::Format("[{}]{}", named ? name->text : std::to_string(i), *rest);
  }
  return std::nullopt;
}

std::string_view KindOfValue(Value::Kind kind) {
  if (kind == Value::Kind::kList) return "a list";
  return kind == Value::Kind::kMap ? "a map" : "a single value";
}

}  // namespace

std::string Origin::ToString() const {
  return file.empty() ? detail::Format("line {}", line) : detail::Format("{}:{}", file, line);
}

absl::Status Origin::Refusal(std::string_view cause) const {
  return absl::InvalidArgumentError(detail::Format("{}: {}", ToString(), cause));
}

const Value* Value::Find(std::string_view child_key) const {
  if (kind != Kind::kMap) return nullptr;
  for (const Value& child : children) {
    if (child.key == child_key) return &child;
  }
  return nullptr;
}

Document::Document(const Value& root, std::string file, std::string subject)
    : root_(&root), file_(std::move(file)), subject_(std::move(subject)) {
  if (const Value* repeated = FindRepeatedKey(root)) Field(this, repeated).Refuse("repeated key");
}

Field Document::root() { return {this, root_}; }

Field::operator bool() const { return missing_key_.empty() && value_->kind != Value::Kind::kNull; }

bool Field::HasKind(Value::Kind kind) const {
  if (!*this) return false;
  if (value_->kind == kind) return true;
  const bool scalar = value_->kind == Value::Kind::kScalar;
  Refuse("expected {}, found {}", KindOfValue(kind),
         scalar ? spelling::Quote(value_->text) : KindOfValue(value_->kind));
  return false;
}

Field Field::operator[](std::string_view key) const {
  if (!missing_key_.empty()) return *this;
  const Value* child = HasKind(Value::Kind::kMap) ? value_->Find(key) : nullptr;
  return child != nullptr ? Field(document_, child) : Field(document_, value_, key);
}

Field Field::Required() const {
  if (!*this) Refuse(missing_key_.empty() ? "has no value" : "is missing");
  return *this;
}

std::vector<Field> Field::Children(Value::Kind kind) const {
  std::vector<Field> fields;
  if (!HasKind(kind)) return fields;
  fields.reserve(value_->children.size());
  for (const Value& child : value_->children) fields.push_back({document_, &child});
  return fields;
}

std::vector<Field> Field::Items() const {
  std::vector<Field> items = Children(Value::Kind::kList);
  for (Field& item : items) item = item.Required();
  return items;
}

std::vector<Field> Field::Members() const { return Children(Value::Kind::kMap); }

std::string Field::Text() const { return std::string(TextView()); }

std::string_view Field::TextView() const {
  return HasKind(Value::Kind::kScalar) ? value_->text : std::string_view();
}

std::vector<std::string> Field::Texts() const {
  std::vector<std::string> texts;
  for (const Field& item : Items()) texts.push_back(item.Text());
  return texts;
}

std::optional<bool> Field::Bool() const {
  if (!HasKind(Value::Kind::kScalar)) return std::nullopt;
  // YAML 1.1's spellings, which kubectl accepts too.
  for (const char* yes : {"true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON"}) {
    if (value_->text == yes) return true;
  }
  for (const char* no : {"false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF"}) {
    if (value_->text == no) return false;
  }
  Refuse("{} is neither true nor false", spelling::Quote(value_->text));
  return std::nullopt;
}

std::optional<double> Field::Number() const {
  if (!HasKind(Value::Kind::kScalar)) return std::nullopt;
  double number = 0;
  if (absl::SimpleAtod(value_->text, &number) && std::isfinite(number)) return number;
  Refuse("{} is not a number", spelling::Quote(value_->text));
  return std::nullopt;
}

std::optional<absl::Time> Field::Time() const {
  if (!HasKind(Value::Kind::kScalar)) return std::nullopt;
  absl::Time time;
  // The RFC allows a space for the T, and YAML writers put one there.
  if ((absl::ParseTime(absl::RFC3339_full, value_->text, &time, nullptr) ||
       absl::ParseTime("%Y-%m-%d %H:%M:%E*S%Ez", value_->text, &time, nullptr)) &&
      time != absl::InfiniteFuture() && time != absl::InfinitePast())
    return time;
  Refuse("{} is not an RFC 3339 time", spelling::Quote(value_->text));
  return std::nullopt;
}

std::optional<std::int64_t> Field::Integer(std::int64_t min, std::int64_t max) const {
  if (!HasKind(Value::Kind::kScalar)) return std::nullopt;
  const std::string& text = value_->text;
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const std::string_view rest(end, text.data() + text.size());
  // Tools that hold every number as a double write 4 as 4.0.
  const bool whole =
      rest.empty() || (rest[0] == '.' && rest.find_first_not_of('0', 1) == std::string_view::npos);
  std::string cause;
  if (error == std::errc::invalid_argument || !whole) {
    cause = "is not a whole number";
  } else if (text[0] == '0' && number >= 8) {
    cause = "is octal to some YAML readers; drop the leading zero";
  } else if (error == std::errc() ? number < min : text[0] == '-') {
    cause = detail::Format("is below {}", min);
  } else if (error != std::errc() || number > max) {
    cause = detail::Format("is above the limit of {}", max);
  } else {
    return number;
  }
  Refuse("{} {}", spelling::Quote(text), cause);
  return std::nullopt;
}

Labels Field::AsLabels() const {
  Labels labels;
  for (const Field& label : Members()) labels.emplace(label.key(), label.Text());
  return labels;
}

Resources Field::AsResources(Rounding rounding) const {
  Resources resources;
  for (const Field& entry : Members()) {
    const absl::StatusOr<std::int64_t> amount =
        ParseQuantity(entry.key(), entry.Required().Text(), rounding);
    if (amount.ok()) {
      resources.emplace(entry.key(), *amount);
    } else {
      entry.Refuse(amount.status());
    }
  }
  return resources;
}

std::vector<Taint> Field::AsTaints() const {
  std::vector<Taint> taints;
  for (const Field& item : Items()) {
    item.AllowOnly({"key", "value", "effect", "timeAdded"});
    taints.push_back({
        .key = item["key"].Required().Text(),
        .value = item["value"].Text(),
        .effect = spelling::Read<TaintEffect>(item["effect"].Required(), spelling::kTaintEffects),
    });
  }
  return taints;
}

std::vector<Toleration> Field::AsTolerations() const {
  std::vector<Toleration> tolerations;
  for (const Field& item : Items()) {
    // `tolerationSeconds` bounds how long a pod stays, not where it may start.
    item.AllowOnly({"key", "operator", "value", "effect", "tolerationSeconds"});
    Toleration& toleration = tolerations.emplace_back();
    toleration.key = item["key"].Text();
    toleration.value = item["value"].Text();
    if (const Field op = item["operator"]; !op.TextView().empty()) {
      toleration.op = spelling::Read<TolerationOperator>(op, spelling::kTolerationOperators);
    }
    if (const Field effect = item["effect"]; !effect.TextView().empty()) {
      toleration.effect = spelling::Read<TaintEffect>(effect, spelling::kTaintEffects);
    }
  }
  return tolerations;
}

AffinityTerm Field::AsRequirements() const {
  AffinityTerm term;
  for (const Field& item : Items()) {
    item.AllowOnly({"key", "operator", "values"});
    term.push_back({
        .key = item["key"].Required().Text(),
        .op = spelling::Read<LabelOperator>(item["operator"].Required(), spelling::kLabelOperators),
        .values = item["values"].Texts(),
    });
  }
  return term;
}

void Field::AllowOnly(std::initializer_list<std::string_view> keys) const {
  for (const Field& member : Members()) {
    if (std::find(keys.begin(), keys.end(), member.key()) != keys.end()) continue;
    std::string known;
    for (const std::string_view key : keys) known.append(known.empty() ? "" : ", ").append(key);
    member.Refuse("unknown key; the keys here are {}", known);
  }
}

void Field::Refuse(const absl::Status& fault) const { Refuse(detail::CauseOf(fault)); }

void Field::Refuse(std::string_view cause) const {
  if (document_->status_.ok()) document_->status_ = absl::InvalidArgumentError(Describe(cause));
}

void Field::RefuseErased(fmt::string_view format, fmt::format_args args) const {
  Refuse(detail::FormatErased(format, args));
}

std::string Field::Describe(std::string_view cause) const {
  std::string path = PathToValue(*document_->root_, value_).value_or("");
  if (!missing_key_.empty()) path.append(".").append(missing_key_);
  if (path.starts_with('.')) path.erase(0, 1);
  std::string message = origin().ToString();
  if (!document_->subject_.empty()) message.append(": ").append(document_->subject_);
  if (!path.empty()) message.append(": ").append(path);
  return message.append(": ").append(cause);
}

std::string_view Field::key() const { return missing_key_.empty() ? value_->key : missing_key_; }

Origin Field::origin() const { return {.file = document_->file_, .line = value_->line}; }

absl::Status VisitJson(std::string_view text, absl::FunctionRef<void(const Field& root)> visit) {
  const absl::StatusOr<Value> root = ParseJson(text);
  if (!root.ok()) return root.status();
  Document document(*root, "");
  visit(document.root());
  return document.status();
}

}  // namespace gangfit
