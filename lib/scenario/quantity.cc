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

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "fmt/format.h"
#include "lib/scenario/spelling.h"

namespace gangfit {
namespace {

// digits x 10^exponent. The arithmetic is done on the digits, so it is exact at any length.
struct Decimal {
  bool negative = false;
  std::string digits;
  std::int64_t exponent = 0;
};

// Returns whether the sign was a minus.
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

// `number` is above zero. Returns nothing if the result is past 63 bits.
std::optional<std::int64_t> RoundDecimal(const Decimal& number, Rounding rounding) {
  const std::int64_t whole_digits = std::ssize(number.digits) + number.exponent;
  if (whole_digits > std::numeric_limits<std::int64_t>::digits10 + 1) return std::nullopt;
  const auto length = static_cast<std::size_t>(std::max<std::int64_t>(whole_digits, 0));
  std::string whole = number.digits.substr(0, length);
  whole.resize(length, '0');
  std::int64_t amount = 0;
  if (std::from_chars(whole.data(), whole.data() + length, amount).ec ==
      std::errc::result_out_of_range) {
    return std::nullopt;
  }
  const bool exact = number.digits.find_first_not_of('0', length) == std::string::npos;
  if (exact || rounding == Rounding::kDown) return amount;
  if (amount == std::numeric_limits<std::int64_t>::max()) return std::nullopt;
  return amount + 1;
}

}  // namespace

absl::StatusOr<std::int64_t> ParseQuantity(std::string_view resource, std::string_view text,
                                           Rounding rounding) {
  const auto refuse = [text](std::string_view cause) {
    return absl::InvalidArgumentError(fmt::format("{} {}", spelling::Quote(text), cause));
  };
  std::optional<Decimal> number = ParseDecimal(text);
  if (!number) return refuse("is not a quantity such as 8, 500m or 1.5Gi");
  if (number->digits.empty()) return 0;
  if (number->negative) return refuse("is negative");
  const bool milli = resource == spelling::kMilliResource;
  if (milli) number->exponent += 3;
  if (const std::optional<std::int64_t> amount = RoundDecimal(*number, rounding)) return *amount;
  return refuse(milli ? "is above the limit of 2^63-1 thousandths"
                      : "is above the limit of 2^63-1");
}

}  // namespace gangfit
