#include "lib/manifests/fields/selectors.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"
#include "gangfit/gang.h"
#include "lib/scenario/document.h"
#include "lib/scenario/spelling.h"

namespace gangfit::manifests {
namespace {

// Returns whether the text is letters and digits, with any of `marks` between them.
bool IsWord(std::string_view text, std::string_view marks) {
  const auto is_plain = [](char c) { return absl::ascii_isalnum(static_cast<unsigned char>(c)); };
  return !text.empty() && is_plain(text.front()) && is_plain(text.back()) &&
         std::all_of(text.begin(), text.end(), [&](char c) {
           return is_plain(c) || marks.find(c) != std::string_view::npos;
         });
}

}  // namespace

bool IsLabelValue(std::string_view text) {
  constexpr std::size_t kLongest = 63;
  return text.empty() || (text.size() <= kLongest && IsWord(text, "-_."));
}

bool IsLabelKey(std::string_view key) {
  constexpr std::size_t kLongestPrefix = 253;
  if (const std::size_t slash = key.find('/'); slash != std::string_view::npos) {
    const std::string prefix(key.substr(0, slash));
    if (prefix.size() > kLongestPrefix || prefix != absl::AsciiStrToLower(prefix)) return false;
    for (std::size_t start = 0, end = 0; start <= prefix.size(); start = end + 1) {
      end = std::min(prefix.find('.', start), prefix.size());
      if (!IsWord(key.substr(start, end - start), "-")) return false;
    }
    key.remove_prefix(slash + 1);
  }
  return !key.empty() && IsLabelValue(key);
}

bool IsComparison(LabelOperator op) { return op == LabelOperator::kGt || op == LabelOperator::kLt; }

void CheckRequirements(const AffinityTerm& term, const Field& where) {
  for (const auto& [key, op, values] : term) {
    std::string_view fault;
    if (!IsLabelKey(key)) {
      fault = "that is not a label key";
    } else if (op == LabelOperator::kIn || op == LabelOperator::kNotIn) {
      if (values.empty()) fault = "In and NotIn need values";
    } else if (IsComparison(op)) {
      if (values.size() != 1) fault = "Gt and Lt need one value";
    } else if (!values.empty()) {
      fault = "Exists and DoesNotExist take no values";
    }
    if (!fault.empty()) where.Refuse("on {}: {}", spelling::Quote(key), fault);
  }
}

AffinityTerm ReadUncheckedSelector(const Field& selector) {
  selector.AllowOnly({"matchLabels", "matchExpressions"});
  AffinityTerm term = selector["matchExpressions"].AsRequirements();
  for (const auto& [key, value] : selector["matchLabels"].AsLabels())
    term.push_back({.key = key, .op = LabelOperator::kIn, .values = {value}});
  return term;
}

AffinityTerm ReadSelector(const Field& selector) {
  AffinityTerm term = ReadUncheckedSelector(selector);
  for (const auto& [key, op, values] : term) {
    if (IsComparison(op))
      selector.Refuse("on {}: Gt and Lt are only for node affinity", spelling::Quote(key));
    for (const std::string& value : values) {
      if (!IsLabelValue(value))
        selector.Refuse("on {}: {} is not a label value", spelling::Quote(key),
                        spelling::Quote(value));
    }
  }
  CheckRequirements(term, selector);
  return term;
}

}  // namespace gangfit::manifests
