// A tree of lines, and how a terminal shows it. The page shows the same trees as lists.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "fmt/format.h"

namespace gangfit::cli {

inline constexpr std::ptrdiff_t kScreenful =
    60;  // lines for one tree, beyond which it is shortened

struct Branch {
  std::string text;
  // What it is one of, as in "rack". In a run of those, all but the first few can be summed up.
  std::string series;
  std::size_t pods = 0;
  std::vector<Branch> children;
  std::vector<std::string> nodes;  // that the line is about; the page links to them
  std::vector<std::pair<std::string, std::string>> routes;  // of moved pods: from and to
};

// What a command says of one gang. The tree's first line leaves out the name.
struct GangTree {
  std::string name;
  Branch tree;

  [[nodiscard]] Branch WithName() const {
    Branch named = tree;
    named.text.insert(0, name + ": ");
    return named;
  }
};

template <typename Number>
std::string Count(Number number, std::string_view noun) {
  return fmt::format("{} {}{}", number, noun, number == 1 ? "" : "s");
}

inline constexpr std::size_t kNamedInAList = 3;

// Returns the first few names and counts the rest, as in "a, b, c and 7 more".
inline std::string NameAFew(const std::vector<std::string>& names) {
  std::string text;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (i == kNamedInAList) return fmt::format("{} and {} more", text, names.size() - i);
    text += (i == 0 ? "" : ", ") + names[i];
  }
  return text;
}

// The bytes of the printable UTF-8 character that `text` starts with, or 0.
inline std::size_t PrintableLength(std::string_view text) {
  const auto byte = [text](std::size_t i) { return static_cast<unsigned char>(text[i]); };
  if (byte(0) < 0x80) return byte(0) >= ' ' && byte(0) != 0x7F ? 1 : 0;
  if (byte(0) < 0xC2 || byte(0) > 0xF4) return 0;
  std::size_t length = 2;
  if (byte(0) >= 0xE0) length = byte(0) >= 0xF0 ? 4 : 3;
  for (std::size_t i = 1; i < length; ++i) {
    if (i == text.size() || (byte(i) & 0xC0U) != 0x80) return 0;
  }
  const bool control_or_overlong = (byte(0) == 0xC2 || byte(0) == 0xE0) && byte(1) < 0xA0;
  return control_or_overlong || (byte(0) == 0xF0 && byte(1) < 0x90) ? 0 : length;
}

// Escapes control characters and bytes that are not UTF-8, so that input cannot drive a terminal.
inline std::string Printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const std::size_t length = PrintableLength(text);
    if (length > 0) {
      out += text.substr(0, length);
    } else {
      out += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return out;
}

// Shows `shown` children of each series in full, and sums up the rest if there are several.
inline void RenderChildren(const Branch& parent, const std::string& indent, std::size_t shown,
                           std::string& out) {
  const std::vector<Branch>& children = parent.children;
  const auto print = [&](const Branch& branch, bool last) {
    out += fmt::format("{}{} {}\n", indent, last ? "└──" : "├──", Printable(branch.text));
    RenderChildren(branch, indent + (last ? "    " : "│   "), shown, out);
  };
  for (std::size_t first = 0, end = 0; first < children.size(); first = end) {
    const std::string& series = children[first].series;
    for (end = first + 1; end < children.size() && !series.empty(); ++end) {
      if (children[end].series != series) break;
    }
    const std::size_t cut = end - first > shown + 1 ? first + shown : end;
    for (std::size_t i = first; i < cut; ++i) print(children[i], i + 1 == children.size());
    if (cut == end) continue;
    std::size_t pods = 0;
    for (std::size_t i = cut; i < end; ++i) pods += children[i].pods;
    const std::string total = series == "pod" || pods == 0 ? "" : ": " + Count(pods, "pod");
    print({.text = fmt::format("{} more {}s{}", end - cut, series, total)}, end == children.size());
  }
}

inline std::string Render(const Branch& root) {
  std::string out;
  for (auto shown = static_cast<std::size_t>(kScreenful); shown > 0; shown /= 2) {
    out = Printable(root.text) + "\n";
    RenderChildren(root, "", shown, out);
    if (std::count(out.begin(), out.end(), '\n') <= kScreenful) break;
  }
  return out;
}

}  // namespace gangfit::cli
