// Decodes a file to UTF-8 as it is read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ios>
#include <istream>
#include <streambuf>
#include <string>
#include <string_view>

namespace gangfit::manifests {

inline void AppendUtf8(std::uint32_t code, std::string& out) {
  if (code < 0x80) {
    out.push_back(static_cast<char>(code));
    return;
  }
  int trailing = 1;
  if (code >= 0x800) trailing = code < 0x10000 ? 2 : 3;
  out.push_back(static_cast<char>((0xFF80U >> trailing) | (code >> (6 * trailing))));
  while (trailing-- > 0) {
    out.push_back(static_cast<char>(0x80U | ((code >> (6 * trailing)) & 0x3FU)));
  }
}

// A stream of a file's text as UTF-8 without a byte order mark, with lookahead. It accepts UTF-16
// because PowerShell's `kubectl ... > file` writes that. Broken UTF-16 comes out as broken UTF-8,
// which the parsers refuse with its line.
class Utf8Text final : public std::streambuf {
 public:
  explicit Utf8Text(std::istream* bytes) : bytes_(bytes) {
    ReadChunk();
    if (raw_.starts_with("\xFF\xFE") || (raw_.size() > 1 && raw_[1] == '\0')) {
      encoding_ = Encoding::kUtf16LittleEndian;
    } else if (raw_.starts_with("\xFE\xFF") || raw_.starts_with('\0')) {
      encoding_ = Encoding::kUtf16BigEndian;
    }
    SkipByteOrderMark();
  }

  // Returns at least the next few thousand bytes, or all that are left, and consumes none.
  std::string_view Peek() {
    if (egptr() - gptr() < kChunkBytes / 4) Refill();
    return {gptr(), egptr()};
  }

  // Returns some of the bytes that follow the next `offset`. All of them stay in memory until they
  // are read.
  std::string_view PeekBeyond(std::size_t offset) {
    if (Peek().size() == offset) Refill();
    return Peek().substr(offset);
  }

  void SkipByteOrderMark() {
    if (Peek().starts_with("\xEF\xBB\xBF")) gbump(3);
  }

 private:
  enum class Encoding { kUtf8, kUtf16LittleEndian, kUtf16BigEndian };
  static constexpr std::ptrdiff_t kChunkBytes = 65536;

  int_type underflow() override {
    return Peek().empty() ? traits_type::eof() : traits_type::to_int_type(*gptr());
  }

  void ReadChunk() {
    if (!bytes_->good()) return;
    const std::size_t kept = raw_.size();
    raw_.resize(kept + kChunkBytes);
    try {
      bytes_->read(raw_.data() + kept, kChunkBytes);
    } catch (const std::ios_base::failure&) {
      // A host's stream may be set to throw at its end. Its state says whether that is all.
    }
    raw_.resize(kept + static_cast<std::size_t>(bytes_->gcount()));
  }

  void Refill() {
    text_.erase(0, static_cast<std::size_t>(gptr() - eback()));
    ReadChunk();
    if (encoding_ != Encoding::kUtf8) {
      DecodeUtf16();
    } else {
      text_ += raw_;
      raw_.clear();
    }
    setg(text_.data(), text_.data(), text_.data() + text_.size());
  }

  [[nodiscard]] std::uint32_t UnitAt(std::size_t at) const {
    const std::uint32_t first = static_cast<unsigned char>(raw_[at]);
    const std::uint32_t second = static_cast<unsigned char>(raw_[at + 1]);
    return encoding_ == Encoding::kUtf16BigEndian ? first << 8U | second : second << 8U | first;
  }

  void DecodeUtf16() {
    const bool last = !bytes_->good();
    std::size_t at = 0;
    // A pair of surrogates may straddle two chunks, so the last unit waits for the next one.
    for (; at + (last ? 2 : 4) <= raw_.size(); at += 2) {
      std::uint32_t code = UnitAt(at);
      if (code >> 10U == 0x36 && at + 4 <= raw_.size() && UnitAt(at + 2) >> 10U == 0x37) {
        at += 2;
        code = 0x10000 + ((code & 0x3FFU) << 10U | (UnitAt(at) & 0x3FFU));
      }
      AppendUtf8(code, text_);
    }
    raw_.erase(0, at);
    if (last && !raw_.empty()) {
      text_.push_back('\xFF');
      raw_.clear();
    }
  }

  std::istream* bytes_;
  Encoding encoding_ = Encoding::kUtf8;
  std::string raw_;  // read, but not yet decoded
  std::string text_;
};

}  // namespace gangfit::manifests
