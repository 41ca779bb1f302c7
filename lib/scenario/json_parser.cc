// Builds a tree of Values from the events of nlohmann's parser, in one pass and with a limit on
// depth.
#include <cstddef>
#include <cstdint>
#include <exception>
#include <iterator>
#include <sstream>
#include <streambuf>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/limits.h"
#include "lib/scenario/document.h"
#include "nlohmann/json.hpp"

namespace gangfit {
namespace {

// nlohmann's events carry no position, so the iterator that feeds it counts the lines.
struct LineCount {
  std::int64_t current;
  std::int64_t of_token;  // of the last visible character: the lexer reads one past a number
};

class LineCountingIterator {
 public:
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = char;

  LineCountingIterator() = default;  // the end
  LineCountingIterator(std::streambuf* text, LineCount* lines) : text_(text), lines_(lines) {}

  char operator*() const { return static_cast<char>(text_->sgetc()); }
  LineCountingIterator& operator++() {
    const int passed = text_->sbumpc();
    if (passed == '\n') StartLine();
    if (passed > ' ') lines_->of_token = lines_->current;
    return *this;
  }
  bool operator==(const LineCountingIterator& other) const { return AtEnd() == other.AtEnd(); }

 private:
  // Half of what kubectl prints is indentation, which the lexer would store byte by byte.
  void StartLine() {
    ++lines_->current;
    for (int next = text_->sgetc(); next == ' ';) next = text_->snextc();
  }

  [[nodiscard]] bool AtEnd() const {
    return text_ == nullptr || text_->sgetc() == std::streambuf::traits_type::eof();
  }

  std::streambuf* text_ = nullptr;
  LineCount* lines_ = nullptr;
};

// Takes the parser's events. Each method returns false to end the parse after a fault.
class JsonTreeBuilder final : public nlohmann::json::json_sax_t {
 public:
  JsonTreeBuilder(std::string file, const LineCount* lines, const ItemSink* sink)
      : file_(std::move(file)), lines_(lines), sink_(sink) {}

  absl::StatusOr<Value> Result() && {
    if (!status_.ok()) return status_;
    return std::move(root_);
  }

  bool null() override { return Attach(Start(Value::Kind::kNull)); }
  bool boolean(bool value) override { return Scalar(value ? "true" : "false"); }
  bool number_integer(std::int64_t value) override { return Scalar(std::to_string(value)); }
  bool number_unsigned(std::uint64_t value) override { return Scalar(std::to_string(value)); }
  bool number_float(double /*rounded*/, const std::string& text) override {
    std::string number = text;  // has the C locale's decimal point, which a host may have changed
    const std::size_t point = number.find_first_not_of("0123456789+-eE");
    if (point != std::string::npos) number[point] = '.';
    return Scalar(std::move(number));
  }
  bool string(std::string& text) override { return Scalar(text); }
  bool binary(binary_t& /*bytes*/) override { return Fail("binary data is not JSON"); }
  bool start_object(std::size_t /*size*/) override { return Open(Value::Kind::kMap); }
  bool start_array(std::size_t /*size*/) override { return Open(Value::Kind::kList); }
  bool end_object() override { return Close(); }
  bool end_array() override { return Close(); }
  bool key(std::string& text) override {
    key_ = text;
    key_line_ = lines_->of_token;
    return true;
  }
  bool parse_error(std::size_t /*offset*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    // The cause follows nlohmann's error id and position, and may quote a token of any length.
    constexpr std::size_t kLongest = 200;
    std::string_view cause = error.what();
    const std::size_t dash = cause.find(" - ");
    cause.remove_prefix(dash != std::string_view::npos ? dash + 3 : cause.find("] ") + 2);
    return Fail(detail::Format("not valid JSON: {}", cause.substr(0, kLongest)));
  }

 private:
  Value Start(Value::Kind kind) {
    const bool in_map = !open_.empty() && open_.back().kind == Value::Kind::kMap;
    if (in_map) return {.kind = kind, .line = key_line_, .key = std::exchange(key_, {})};
    return {.kind = kind, .line = lines_->of_token};
  }

  bool Scalar(std::string text) {
    Value value = Start(Value::Kind::kScalar);
    value.text = std::move(text);
    return Attach(std::move(value));
  }

  bool Open(Value::Kind kind) {
    if (std::ssize(open_) == limits::kDocumentDepth) {
      return Fail(detail::Format("nested deeper than the limit of {}", limits::kDocumentDepth));
    }
    const bool is_first = open_.empty() || open_.back().children.empty();
    const std::size_t likely =
        Value::LikelyChildren(is_first ? nullptr : &open_.back().children.back());
    open_.push_back(Start(kind));
    open_.back().children.reserve(likely);
    return true;
  }

  bool Close() {
    Value closed = std::move(open_.back());
    open_.pop_back();
    return Attach(std::move(closed));
  }

  bool Attach(Value value) {
    if (open_.empty()) {
      root_ = std::move(value);
      return true;
    }
    if (*sink_ && open_.size() == 2 && open_[1].kind == Value::Kind::kList &&
        open_[1].key == "items") {
      const absl::StatusOr<bool> taken = (*sink_)(open_[0], value);
      status_ = taken.status();
      if (!taken.ok() || *taken) return taken.ok();
    }
    open_.back().children.push_back(std::move(value));
    return true;
  }

  bool Fail(std::string_view cause) {
    status_ = Origin{.file = file_, .line = lines_->of_token}.Refusal(cause);
    return false;
  }

  std::string file_;
  const LineCount* lines_;
  const ItemSink* sink_;
  std::vector<Value> open_;  // the lists and maps that have not ended, outermost first
  std::string key_;
  std::int64_t key_line_ = 0;
  Value root_;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<Value> ParseJson(std::streambuf& text, Origin& position, const ItemSink& sink) {
  LineCount lines{.current = position.line, .of_token = position.line};
  JsonTreeBuilder builder(position.file, &lines, &sink);
  nlohmann::json::sax_parse(LineCountingIterator(&text, &lines), LineCountingIterator(), &builder,
                            nlohmann::json::input_format_t::json, /*strict=*/false,
                            /*ignore_comments=*/true);
  position.line = lines.current;
  return std::move(builder).Result();
}

absl::StatusOr<Value> ParseJson(std::string_view text) {
  std::stringbuf buffer{std::string(text)};
  Origin position;
  absl::StatusOr<Value> root = ParseJson(buffer, position);
  if (!root.ok()) return root;
  for (int next = buffer.sbumpc(); next != std::stringbuf::traits_type::eof();
       next = buffer.sbumpc()) {
    if (next == '\n') ++position.line;
    if (next > ' ') return position.Refusal("not valid JSON: text follows the document");
  }
  return root;
}

}  // namespace gangfit
