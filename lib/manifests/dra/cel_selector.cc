#include "lib/manifests/dra/cel_selector.h"

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "lib/scenario/billionths.h"
#include "re2/re2.h"

namespace gangfit::manifests {
namespace {

using Fact = DeviceFacts::Fact;
using FactType = DeviceFacts::Type;

// The value of a subexpression, or nothing for an error.
using Operand = std::function<std::optional<Fact>(const DeviceFacts&)>;

Fact Truth(bool is_true) { return {FactType::kBool, is_true ? "true" : "false"}; }

std::optional<bool> AsTruth(const std::optional<Fact>& fact) {
  return fact && fact->type == FactType::kBool ? std::optional(fact->text == "true") : std::nullopt;
}

template <class T>
int SignOf(const T& a, const T& b) {
  return a < b ? -1 : static_cast<int>(b < a);
}

// Returns -1, 0 or 1, or nothing if the two have no order. Versions with a pre-release are not
// compared.
std::optional<int> Compare(const Fact& a, const Fact& b) {
  if (a.type != b.type || a.type == FactType::kOther) return std::nullopt;
  if (a.type == FactType::kInt) {
    std::int64_t x = 0;
    std::int64_t y = 0;
    return absl::SimpleAtoi(a.text, &x) && absl::SimpleAtoi(b.text, &y)
               ? std::optional(SignOf(x, y))
               : std::nullopt;
  }
  if (a.type == FactType::kQuantity) {
    const auto x = ParseBillionths("", a.text);
    const auto y = ParseBillionths("", b.text);
    return x.ok() && y.ok() ? std::optional(SignOf(*x, *y)) : std::nullopt;
  }
  if (a.type != FactType::kVersion) return SignOf(a.text, b.text);
  static const RE2 release(R"((\d+)\.(\d+)\.(\d+)(?:\+.*)?)");
  std::array<std::int64_t, 3> x{};
  std::array<std::int64_t, 3> y{};
  if (!RE2::FullMatch(a.text, release, x.data(), &x[1], &x[2]) ||
      !RE2::FullMatch(b.text, release, y.data(), &y[1], &y[2]))
    return std::nullopt;
  return SignOf(x, y);
}

// Values of two types are unequal, and have no order. Quantities and versions are ordered only by
// their methods.
std::optional<Fact> Relate(std::string_view op, const Fact& a, const Fact& b) {
  const bool tests_equality = op == "==" || op == "!=";
  const bool has_methods = a.type == FactType::kQuantity || a.type == FactType::kVersion;
  if (tests_equality && a.type != b.type && !has_methods && a.type != FactType::kOther &&
      b.type != FactType::kOther)
    return Truth(op == "!=");
  const std::optional<int> sign = Compare(a, b);
  if (!sign || (has_methods && !tests_equality)) return std::nullopt;
  if (*sign == 0) return Truth(op.ends_with('=') && op != "!=");
  return Truth(op == "!=" || op.front() == (*sign < 0 ? '<' : '>'));
}

std::optional<Fact> CallOnText(std::string_view method, const Fact& a, const Fact& b) {
  if (a.type != FactType::kString || b.type != FactType::kString) return std::nullopt;
  if (method == "lowerAscii") return Fact{FactType::kString, absl::AsciiStrToLower(a.text)};
  if (method == "upperAscii") return Fact{FactType::kString, absl::AsciiStrToUpper(a.text)};
  if (method == "startsWith") return Truth(a.text.starts_with(b.text));
  if (method == "endsWith") return Truth(a.text.ends_with(b.text));
  return Truth(absl::StrContains(a.text, b.text));
}

// Returns the result of a method of quantities and versions.
std::optional<Fact> CallOnAmount(std::string_view method, const Fact& a, const Fact& b) {
  const std::optional<int> sign =
      a.type == FactType::kQuantity || a.type == FactType::kVersion ? Compare(a, b) : std::nullopt;
  if (!sign) return std::nullopt;
  if (method == "compareTo") return Fact{FactType::kInt, std::to_string(*sign)};
  return Truth(*sign == (method == "isLessThan" ? -1 : 1));
}

// A recursive descent. Once it has met something that it does not know, its results are not used.
class CelParser {
 public:
  explicit CelParser(const std::string& text) : rest_(text) { Advance(); }

  std::optional<Operand> ParseAll() {
    Operand all = ParseJunction("||");
    return is_known_ && token_.empty() ? std::optional(std::move(all)) : std::nullopt;
  }

 private:
  static constexpr int kMostTokens = 4'000;  // Kubernetes takes 10 KiB of text
  static constexpr int kMostDepth = 32;
  static constexpr int kMostCalls = 4;  // in one chain
  static constexpr int kMostPatternBytes = 1 << 16;

  // A device's attributes or capacities of one domain.
  struct Section {
    std::map<std::string, Fact> DeviceFacts::*facts;
    std::string prefix;
  };

  void Advance() {
    static const RE2 token(
        R"re((?:\s|//[^\n]*)*('[^'\\\n]*'|"[^"\\\n]*"|-?\d+\b|\w+|&&|\|\||[=!<>]=|\S|$))re");
    is_known_ = is_known_ && ++tokens_ <= kMostTokens && RE2::Consume(&rest_, token, &token_);
    if (!is_known_) token_.clear();
  }

  bool Accept(std::string_view token) {
    const bool is_it = token_ == token;
    if (is_it) Advance();
    return is_it;
  }

  void Expect(std::string_view token) { is_known_ = Accept(token) && is_known_; }
  [[nodiscard]] bool IsAtString() const {
    return token_.size() >= 2 && (token_.front() == '"' || token_.front() == '\'');
  }

  std::string TakeString() {
    is_known_ = is_known_ && IsAtString();
    std::string text = is_known_ ? token_.substr(1, token_.size() - 2) : "";
    Advance();
    return text;
  }

  // Reads `.name` or `['name']`.
  std::string TakeKey() {
    const bool is_indexed = Accept("[");
    if (!is_indexed) Expect(".");
    std::string key = is_indexed ? TakeString() : token_;
    is_indexed ? Expect("]") : Advance();
    return key;
  }

  static Operand Constant(Fact fact) {
    return [fact = std::move(fact)](const DeviceFacts& /*device*/) { return fact; };
  }

  // In CEL an operand that decides the result hides an error in any other.
  Operand ParseJunction(std::string_view op) {
    std::vector<Operand> operands;
    do {
      operands.push_back(op == "||" ? ParseJunction("&&") : ParseRelation());
    } while (Accept(op));
    if (operands.size() == 1) return operands.front();
    return [operands, decisive = op == "||"](const DeviceFacts& device) -> std::optional<Fact> {
      bool has_error = false;
      for (const Operand& operand : operands) {
        const std::optional<bool> truth = AsTruth(operand(device));
        if (truth == decisive) return Truth(decisive);
        has_error = has_error || !truth;
      }
      return has_error ? std::nullopt : std::optional(Truth(!decisive));
    };
  }

  static Operand Combine(std::optional<Fact> (*apply)(std::string_view, const Fact&, const Fact&),
                         const std::string& name, const Operand& left, const Operand& right) {
    return [=](const DeviceFacts& device) {
      const std::optional<Fact> a = left(device);
      const std::optional<Fact> b = right(device);
      return a && b ? apply(name, *a, *b) : std::nullopt;
    };
  }

  Operand ParseRelation() {
    Operand left = ParseUnary();
    for (const char* op : {"==", "!=", "<", "<=", ">", ">="}) {
      if (Accept(op)) return Combine(Relate, op, left, ParseUnary());
    }
    if (!Accept("in")) return left;
    if (token_ != "[") return ParsePresence(left);
    std::vector<Operand> items;
    for (Advance(); is_known_ && !Accept("]"); Accept(",")) items.push_back(ParseUnary());
    return [items, left](const DeviceFacts& device) -> std::optional<Fact> {
      const std::optional<Fact> wanted = left(device);
      bool is_listed = false;
      for (const Operand& item : items) {
        const std::optional<Fact> value = item(device);
        if (!wanted || !value) return std::nullopt;
        is_listed = is_listed || AsTruth(Relate("==", *wanted, *value)) == true;
      }
      return wanted ? std::optional(Truth(is_listed)) : std::nullopt;
    };
  }

  // Reads what follows `device.`, up to the domain.
  Section ParseSection() {
    const bool is_capacity = Accept("capacity");
    if (!is_capacity) Expect("attributes");
    return {is_capacity ? &DeviceFacts::capacity : &DeviceFacts::attributes, TakeKey() + "/"};
  }

  // Reads the section in which `name` is looked for. Without a name, that follows it.
  Operand ParsePresence(Operand name) {
    Expect("device");
    Expect(".");
    const Section section = ParseSection();
    if (!name) name = Constant({FactType::kString, TakeKey()});
    return [section, name](const DeviceFacts& device) -> std::optional<Fact> {
      const std::optional<Fact> key = name(device);
      return key ? std::optional(
                       Truth((device.*section.facts).contains(section.prefix + key->text)))
                 : std::nullopt;
    };
  }

  // Reads what follows `target.`.
  Operand ParseCall(const Operand& target) {
    const std::string method = token_;
    Advance();
    Expect("(");
    Operand result = Constant({});
    if (method == "matches") {
      result = Matching(target, TakeString());
    } else if (method == "lowerAscii" || method == "upperAscii") {
      result = Combine(CallOnText, method, target, Constant({FactType::kString}));
    } else if (method == "startsWith" || method == "endsWith" || method == "contains") {
      result = Combine(CallOnText, method, target, ParseUnary());
    } else {
      is_known_ = is_known_ &&
                  (method == "compareTo" || method == "isLessThan" || method == "isGreaterThan");
      result = Combine(CallOnAmount, method, target, ParseUnary());
    }
    Expect(")");
    return result;
  }

  // CEL's patterns are those of RE2.
  Operand Matching(const Operand& target, const std::string& text) {
    RE2::Options options(RE2::Quiet);
    options.set_max_mem(kMostPatternBytes);
    const auto pattern = std::make_shared<const RE2>(text, options);
    is_known_ = is_known_ && pattern->ok();
    return [target, pattern](const DeviceFacts& device) {
      const std::optional<Fact> fact = target(device);
      return fact && fact->type == FactType::kString
                 ? std::optional(Truth(RE2::PartialMatch(fact->text, *pattern)))
                 : std::nullopt;
    };
  }

  Operand ParseUnary() {
    is_known_ = is_known_ && ++depth_ <= kMostDepth;
    Operand operand = Constant({});
    if (is_known_ && Accept("!")) {
      operand = Combine(Relate, "<", ParseUnary(), Constant(Truth(true)));  // only false is less
    } else if (is_known_) {
      operand = ParsePrimary();
    }
    for (int calls = 0; is_known_ && Accept("."); ++calls) {
      is_known_ = calls < kMostCalls;
      operand = ParseCall(operand);
    }
    --depth_;
    return operand;
  }

  Operand ParsePrimary() {
    if (IsAtString()) return Constant({FactType::kString, TakeString()});
    if (Accept("device")) return ParseDeviceField();
    const std::string word = token_;
    Advance();
    if (word == "true" || word == "false") return Constant({FactType::kBool, word});
    if (std::int64_t number = 0; absl::SimpleAtoi(word, &number))
      return Constant({FactType::kInt, word});
    Operand inner = Constant({});
    if (word != "(") Expect("(");
    if (word == "(") {
      inner = ParseJunction("||");
    } else if (word == "has") {
      inner = ParsePresence(nullptr);
    } else {
      is_known_ = is_known_ && (word == "quantity" || word == "semver");
      inner =
          Constant({word == "quantity" ? FactType::kQuantity : FactType::kVersion, TakeString()});
    }
    Expect(")");
    return inner;
  }

  Operand ParseDeviceField() {
    Expect(".");
    if (Accept("driver"))
      return [](const DeviceFacts& device) { return Fact{FactType::kString, device.driver}; };
    if (Accept("allowMultipleAllocations"))
      return [](const DeviceFacts& device) { return Truth(device.allows_several_claims); };
    const Section section = ParseSection();
    return [facts = section.facts, name = section.prefix + TakeKey()](const DeviceFacts& device) {
      const auto found = (device.*facts).find(name);
      return found == (device.*facts).end() ? std::nullopt : std::optional(found->second);
    };
  }

  re2::StringPiece rest_;
  std::string token_;  // empty at the end
  bool is_known_ = true;
  int tokens_ = 0;
  int depth_ = 0;
};

}  // namespace

std::optional<CelSelector> CompileSelector(const std::string& expression) {
  const std::optional<Operand> all = CelParser(expression).ParseAll();
  if (!all) return std::nullopt;
  return [all = *all](const DeviceFacts& device) { return AsTruth(all(device)); };
}

}  // namespace gangfit::manifests
