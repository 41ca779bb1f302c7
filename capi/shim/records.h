// Checked access to the caller's memory. Nothing else in the shim touches a raw record.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "capi/gangfit.h"
#include "capi/shim/oldest_sizes.h"
#include "gangfit/detail/base/format.h"

namespace gangfit::capi {

// Input that does not even form a value. Every entry point turns it into an error.
class BadInput : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Throws BadInput. It is one function for all messages, to keep them out of the conversions' loops.
[[noreturn, gnu::cold]] inline void RefuseErased(fmt::string_view format, fmt::format_args args) {
  throw BadInput(detail::FormatErased(format, args));
}

template <typename... Args>
[[noreturn]] void Refuse(fmt::format_string<Args...> format, Args&&... args) {
  RefuseErased(detail::TextOfFormat(format), fmt::make_format_args(args...));
}

// Returns what the pointer points to, or refuses a null one by `name`.
template <typename T>
T& Require(T* pointer, std::string_view name) {
  if (pointer == nullptr) Refuse("{} is null", name);
  return *pointer;
}

inline void RequireKnownFlags(std::uint64_t flags, std::uint64_t known) {
  if ((flags & ~known) != 0) Refuse("unknown flags {:#x}", flags & ~known);
}

// Copies a struct of `size` bytes, which may be from an older or a newer header than ours.
template <typename T>
T Load(const void* data, std::size_t size) {
  constexpr std::size_t kLeast = OldestSize<T>::kBytes;
  if (size < kLeast) Refuse("{} bytes are too few; it takes {}", size, kLeast);
  const auto* bytes = static_cast<const unsigned char*>(data);
  for (std::size_t at = sizeof(T); at < size; ++at) {
    if (bytes[at] != 0) Refuse("byte {} sets a field that this library does not know", at);
  }
  T value{};
  std::memcpy(&value, bytes, std::min(size, sizeof(T)));
  return value;
}

// Converts one message with `read`, and puts `name` before whatever that refuses.
template <typename Message, typename Read>
auto ReadMessage(const Message* message, std::string_view name, Read read) {
  const std::size_t size = Require(message, name).size;
  try {
    return read(Load<Message>(message, size));
  } catch (const BadInput& fault) {
    Refuse("{}: {}", name, fault.what());
  }
}

// One array of a message. Records are checked as they are read, and need no alignment.
template <typename Record>
class Records {
  static_assert(std::has_unique_object_representations_v<Record>,
                "padding could later be mistaken for an appended field");

 public:
  Records(const gangfit_array& array, std::string_view name) : array_(array), name_(name) {
    if (array.count == 0) return;
    if (array.data == nullptr) Refuse("{} is null but counts {}", name, array.count);
    if (array.count > std::numeric_limits<std::uint32_t>::max() ||
        array.stride > std::numeric_limits<std::ptrdiff_t>::max() / array.count) {
      Refuse("{}: {} records of {} bytes are past the limit", name, array.count, array.stride);
    }
  }

  [[nodiscard]] gangfit_range All() const { return {0, static_cast<std::uint32_t>(array_.count)}; }

  // Calls `visit` on a copy of each record of the range, and puts the record's index before
  // whatever it refuses.
  template <typename Visit>
  void ForEach(gangfit_range range, Visit visit) const {
    const std::size_t end = End(range);
    for (std::size_t index = range.first; index < end; ++index) {
      try {
        visit(Load<Record>(gangfit_at(array_, index), array_.stride));
      } catch (const BadInput& fault) {
        Refuse("{}[{}]: {}", name_, index, fault.what());
      }
    }
  }

  // Returns a vector of what `convert` makes of each record of the range.
  template <typename Convert>
  [[nodiscard]] auto Map(gangfit_range range, Convert convert) const {
    std::vector<std::invoke_result_t<Convert, Record>> values;
    values.reserve(End(range) - range.first);
    ForEach(range, [&](const Record& record) { values.push_back(convert(record)); });
    return values;
  }

 private:
  [[nodiscard]] std::size_t End(gangfit_range range) const {
    const std::uint64_t end = std::uint64_t{range.first} + range.count;
    if (end > array_.count) {
      Refuse("range [{}, {}) is outside the {} {}", range.first, end, array_.count, name_);
    }
    return end;
  }

  gangfit_array array_;
  std::string_view name_;
};

// Returns whether the text has eight bytes or more, all ASCII, as most names do. It reads a word at
// a time.
inline bool IsLongAscii(std::string_view text) {
  std::uint64_t bits = 0;
  if (text.size() < sizeof(bits)) return false;
  for (std::size_t at = 0; at < text.size(); at += sizeof(bits)) {
    std::uint64_t word = 0;
    std::memcpy(&word, text.data() + std::min(at, text.size() - sizeof(word)), sizeof(word));
    bits |= word;
  }
  return (bits & 0x8080808080808080U) == 0;
}

// Checks by RFC 3629: no overlong form, no surrogate, nothing above U+10FFFF.
inline bool IsUtf8(std::string_view text) {
  if (IsLongAscii(text)) return true;
  for (std::size_t at = 0; at < text.size();) {
    const auto lead = static_cast<unsigned char>(text[at++]);
    if (lead < 0x80) continue;
    if (lead < 0xC2 || lead > 0xF4) return false;
    const std::size_t trailing = 1U + (lead >= 0xE0 ? 1U : 0U) + (lead >= 0xF0 ? 1U : 0U);
    if (text.size() - at < trailing) return false;
    std::uint32_t point = lead & (0x3FU >> trailing);
    for (const char next : text.substr(at, trailing)) {
      const auto byte = static_cast<unsigned char>(next);
      if ((byte & 0xC0U) != 0x80) return false;
      point = (point << 6U) | (byte & 0x3FU);
    }
    at += trailing;
    const bool overlong = (trailing == 2 && point < 0x800) || (trailing == 3 && point < 0x10000);
    if (overlong || (point >= 0xD800 && point <= 0xDFFF) || point > 0x10FFFF) return false;
  }
  return true;
}

inline std::string_view View(const gangfit_text& text, std::string_view name) {
  if (text.size == 0) return {};
  if (text.data == nullptr) Refuse("{} is null but has {} bytes", name, text.size);
  return {text.data, text.size};
}

// The string table of a message. Strings are checked as they are read.
class Strings {
 public:
  explicit Strings(const gangfit_text& text) : table_(View(text, "strings")) {}

  std::string operator()(gangfit_string string) const {
    const std::uint64_t end = std::uint64_t{string.offset} + string.size;
    if (end > table_.size()) {
      Refuse("string [{}, {}) is outside the {} bytes of the string table", string.offset, end,
             table_.size());
    }
    const std::string_view text = table_.substr(string.offset, string.size);
    if (!IsUtf8(text)) Refuse("string [{}, {}) is not UTF-8", string.offset, end);
    return std::string(text);
  }

 private:
  std::string_view table_;
};

}  // namespace gangfit::capi
