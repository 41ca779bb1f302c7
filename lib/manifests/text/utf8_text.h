// Decodes a file to UTF-8 as it is read.
#pragma once

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <ios>
#include <istream>
#include <memory>
#include <streambuf>
#include <string>
#include <string_view>
#include <type_traits>

namespace gangfit::manifests {

// A stream of a file's text as UTF-8 without a byte order mark, with lookahead. A file is UTF-16 if
// it starts with that encoding's mark, as PowerShell's `kubectl ... > file` does. Any other file is
// passed on as it is, and the parsers refuse what is not UTF-8.
class Utf8Text final : public std::streambuf {
 public:
  explicit Utf8Text(std::istream* bytes) : bytes_(bytes) {
    ReadChunk();
    if (raw_.starts_with("\xFF\xFE") || raw_.starts_with("\xFE\xFF")) {
      iconv_t decoder = iconv_open("UTF-8", "UTF-16");
      if (reinterpret_cast<std::intptr_t>(decoder) == -1) {
        fault_ = "this system's iconv cannot read UTF-16; save the file as UTF-8";
      } else {
        decoder_.reset(decoder);
      }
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

  // Returns why the text ends before the file does, or the empty string, and the line of that end.
  [[nodiscard]] std::string_view fault() const { return fault_; }
  [[nodiscard]] std::int64_t fault_line() const { return decoded_lines_ + 1; }

 private:
  struct CloseDecoder {
    void operator()(iconv_t decoder) const { iconv_close(decoder); }
  };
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
    if (!fault_.empty()) return;
    text_.erase(0, static_cast<std::size_t>(gptr() - eback()));
    ReadChunk();
    if (decoder_) {
      Decode();
    } else {
      text_ += raw_;
      raw_.clear();
    }
    setg(text_.data(), text_.data(), text_.data() + text_.size());
  }

  // A character that straddles two chunks stays in `raw_` until the next one is read.
  void Decode() {
    const std::size_t kept = text_.size();
    std::size_t unread = raw_.size();
    std::size_t room = 2 * unread;  // two bytes of UTF-16 make at most three of UTF-8
    text_.resize(kept + room);
    char* from = raw_.data();
    char* to = text_.data() + kept;
    const bool stopped = iconv(decoder_.get(), &from, &unread, &to, &room) == SIZE_MAX;
    if (stopped && (errno != EINVAL || !bytes_->good()))
      fault_ = "not text in UTF-16, though it starts with that byte order mark";
    decoded_lines_ += std::count(text_.data() + kept, to, '\n');
    text_.resize(text_.size() - room);
    raw_.erase(0, raw_.size() - unread);
  }

  std::istream* bytes_;
  std::unique_ptr<std::remove_pointer_t<iconv_t>, CloseDecoder> decoder_;  // null for UTF-8
  std::string raw_;  // read, but not yet decoded
  std::string text_;
  std::string_view fault_;
  std::int64_t decoded_lines_ = 0;
};

}  // namespace gangfit::manifests
