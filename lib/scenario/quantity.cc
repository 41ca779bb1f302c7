// Converts Kubernetes quantities exactly. The text becomes decimal digits and a power of ten, a
// binary suffix multiplies the digits, and rounding comes last. The time is linear in the text.
#include "gangfit/quantity.h"

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

#include "absl/numeric/int128.h"
#include "absl/status/statusor.h"
#include "gangfit/detail/base/errors.h"
#include "lib/scenario/billionths.h"
#include "lib/scenario/spelling.h"

namespace gangfit {
namespace {

// digits x 10^exponent. The arithmetic is done on the digits, so it is exact at any length.
struct Decimal {
  bool negative = false;
  std::string digits;
  std::int64_t exponent = 0;
};

// Removes a leading sign, and returns whether it was a minus.
bool TakeSign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

std::string_view TakeDigits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

void MultiplyBy1024(std::string& digits) {
  int carry = 0;
  for (std::size_t i = digits.size(); i-- > 0;) {
    carry += (digits[i] - '0') * 1024;
    digits[i] = static_cast<char>('0' + carry % 10);
    carry /= 10;
  }
  digits.insert(0, std::to_string(carry));
}

// Scales the number by a suffix such as "m", "Gi" or "e3". Returns false if it is none of those
// kinds.
bool ApplySuffix(std::string_view suffix, Decimal& number) {
  if (suffix.empty()) return true;
  if (suffix.size() == 1) {
    const std::size_t at = std::string_view("num kMGTPE").find(suffix[0]);
    if (at == std::string_view::npos || suffix == " ") return false;
    number.exponent += 3 * (static_cast<std::int64_t>(at) - 3);
    return true;
  }
  if (suffix.substr(1) == "i") {
    const std::size_t at = std::string_view("KMGTPE").find(suffix[0]);
    if (at == std::string_view::npos) return false;
    for (std::size_t i = 0; i <= at; ++i) MultiplyBy1024(number.digits);
    return true;
  }
  if (suffix[0] != 'e' && suffix[0] != 'E') return false;
  suffix.remove_prefix(1);
  if (suffix.starts_with('+') && !suffix.starts_with("+-")) suffix.remove_prefix(1);
  std::int64_t power = 0;
  const auto [end, error] = std::from_chars(suffix.data(), suffix.data() + suffix.size(), power);
  if (error != std::errc() || end != suffix.data() + suffix.size()) return false;
  // Far past every amount, and safe to add to.
  number.exponent += std::clamp<std::int64_t>(power, INT32_MIN, INT32_MAX);
  return true;
}

std::optional<Decimal> ParseDecimal(std::string_view text) {
  Decimal number;
  number.negative = TakeSign(text);
  number.digits = TakeDigits(text);
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    const std::string_view fraction = TakeDigits(text);
    number.digits += fraction;
    number.exponent = -std::ssize(fraction);
  }
  if (number.digits.empty() || !ApplySuffix(text, number)) return std::nullopt;
  number.digits.erase(0, number.digits.find_first_not_of('0'));
  return number;
}

// Returns nothing if `number` is far past any amount.
std::optional<absl::int128> RoundDecimal(const Decimal& number, Rounding rounding) {
  constexpr std::int64_t kMostDigits = 36;
  const std::int64_t whole_digits = std::ssize(number.digits) + number.exponent;
  if (number.digits.empty()) return 0;
  if (whole_digits > kMostDigits) return std::nullopt;
  const auto length = static_cast<std::size_t>(std::max<std::int64_t>(whole_digits, 0));
  absl::int128 amount = 0;
  for (std::size_t i = 0; i < length; ++i)
    amount = 10 * amount + (i < number.digits.size() ? number.digits[i] - '0' : 0);
  const bool exact = number.digits.find_first_not_of('0', length) == std::string::npos;
  return exact || rounding == Rounding::kDown ? amount : amount + 1;
}

// Returns the amount in units of 10^-`places`, which must be no larger than those that Resources
// has for `resource`.
absl::StatusOr<absl::int128> ParseScaled(std::string_view resource, std::string_view text,
                                         int places, Rounding rounding) {
  const auto refuse = [text](std::string_view cause) {
    return detail::Invalid("{} {}", spelling::Quote(text), cause);
  };
  std::optional<Decimal> number = ParseDecimal(text);
  if (!number) return refuse("is not a quantity such as 8, 500m or 1.5Gi");
  if (number->negative && !number->digits.empty()) return refuse("is negative");
  number->exponent += places;
  const bool milli = resource == spelling::kMilliResource;
  absl::int128 most = std::numeric_limits<std::int64_t>::max();
  for (int place = milli ? 3 : 0; place < places; ++place) most *= 10;
  const std::optional<absl::int128> amount = RoundDecimal(*number, rounding);
  if (amount && *amount <= most) return *amount;
  return refuse(milli ? "is above the limit of 2^63-1 thousandths"
                      : "is above the limit of 2^63-1");
}

}  // namespace

absl::StatusOr<std::int64_t> ParseQuantity(std::string_view resource, std::string_view text,
                                           Rounding rounding) {
  return detail::Guarded([&]() -> absl::StatusOr<std::int64_t> {
    const int places = resource == spelling::kMilliResource ? 3 : 0;
    const absl::StatusOr<absl::int128> amount = ParseScaled(resource, text, places, rounding);
    if (!amount.ok()) return amount.status();
    return static_cast<std::int64_t>(*amount);
  });
}

absl::StatusOr<absl::int128> ParseBillionths(std::string_view resource, std::string_view text) {
  return ParseScaled(resource, text, 9, Rounding::kUp);
}

}  // namespace gangfit
