// Counts the nodes of a JSON scenario ahead of the parser, whose tree of a million nodes would take
// seconds and a gigabyte. It only ever refuses sooner what the reader would refuse.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/limits.h"

namespace gangfit {

// Tracks only strings and the depth of brackets, and counts the entries under the top-level key
// "nodes".
class NodeCount {
 public:
  // Takes the next part of the document. Returns false once there is no more to learn.
  bool Feed(std::string_view text) {
    for (std::size_t i = 0; i < text.size() && !is_over_; ++i) {
      if (in_string_) {
        TakeQuoted(text[i]);
      } else {
        Take(text[i]);
      }
    }
    return !is_over_;
  }

  [[nodiscard]] absl::Status status() const {
    return nodes_ > limits::kNodes ? detail::TooManyNodes(nodes_) : absl::OkStatus();
  }

 private:
  void TakeQuoted(char c) {
    in_string_ = is_escaped_ || c != '"';
    is_escaped_ = !is_escaped_ && c == '\\';
    if (in_string_ && depth_ == 1) key_ += c;
  }

  void Take(char c) {
    if (c == '"') {
      in_string_ = true;
      if (depth_ == 1) key_.clear();
    } else if (c == '{' || c == '[') {
      if (++depth_ == 3 && key_ == "nodes") is_over_ = ++nodes_ > limits::kNodes;
    } else if (c == '}' || c == ']') {
      is_over_ = --depth_ <= (nodes_ > 0 ? 1 : 0);
    } else if (c == '/') {
      is_over_ = true;  // a comment, which is left to the parser
    }
  }

  std::string key_;  // the last string at the top level
  std::int64_t depth_ = 0;
  std::int64_t nodes_ = 0;
  bool in_string_ = false;
  bool is_escaped_ = false;
  bool is_over_ = false;
};

}  // namespace gangfit
