// Sums up gangs and warnings that are alike, as a dump of a real cluster has hundreds of each.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "examples/cli/branch.h"
#include "fmt/format.h"

namespace gangfit::cli {

// Fewer like items than this are shown one by one.
inline constexpr std::size_t kFewestSummedUp = kNamedInAList + 1;

// Returns the indexes of `keys` in sets that are each shown as one, in the order of their first
// members. Equal keys make one set if there are enough of them.
inline std::vector<std::vector<std::size_t>> SetsOfLike(const std::vector<std::string>& keys) {
  std::unordered_map<std::string_view, std::vector<std::size_t>> by_key;
  for (std::size_t i = 0; i < keys.size(); ++i) by_key[keys[i]].push_back(i);
  std::vector<std::vector<std::size_t>> sets;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const std::vector<std::size_t>& like = by_key.at(keys[i]);
    if (like.size() < kFewestSummedUp) {
      sets.push_back({i});
    } else if (like.front() == i) {
      sets.push_back(like);
    }
  }
  return sets;
}

// Returns `text` with a null byte wherever `name` stands as a word of its own.
inline std::string WithoutName(std::string_view text, std::string_view name) {
  const auto is_edge = [&](std::size_t at) {
    return at >= text.size() ||
           std::string_view(" ,;:'\"").find(text[at]) != std::string_view::npos;
  };
  std::string rest;
  for (std::size_t at = 0; at < text.size();) {
    const bool is_name = !name.empty() && (at == 0 || is_edge(at - 1)) &&
                         text.substr(at).starts_with(name) && is_edge(at + name.size());
    rest += is_name ? '\0' : text[at];
    at += is_name ? name.size() : 1;
  }
  return rest;
}

// Returns a text that is equal for the trees of gangs that differ in nothing but the gang's name.
inline std::string Likeness(const Branch& tree, std::string_view name) {
  std::string key = WithoutName(tree.text, name) + "\n{";
  for (const Branch& child : tree.children) key += Likeness(child, name);
  return key + "}";
}

// Returns the tree of the first gang in `set`, which stands for the others and names a few of them.
inline GangTree SumUp(const std::vector<GangTree>& gangs, const std::vector<std::size_t>& set) {
  GangTree sum = gangs[set.front()];
  if (set.size() == 1) return sum;
  std::vector<std::string> others;
  for (std::size_t i = 1; i < set.size(); ++i) others.push_back(gangs[set[i]].name);
  sum.name += fmt::format(" and {} like it", others.size());
  sum.tree.children.push_back({"the same goes for " + NameAFew(others)});
  return sum;
}

// Returns the trees as text, with one tree for those that differ only in the gang's name.
inline std::string RenderSummedUp(const std::vector<GangTree>& gangs) {
  std::vector<std::string> keys;
  keys.reserve(gangs.size());
  for (const GangTree& gang : gangs) keys.push_back(Likeness(gang.tree, gang.name));
  std::string out;
  for (const std::vector<std::size_t>& set : SetsOfLike(keys))
    out += (out.empty() ? "" : "\n") + Render(SumUp(gangs, set).WithName());
  return out;
}

// Returns a warning without its opening "file:line: ", if it has one.
inline std::string_view WithoutOrigin(std::string_view warning) {
  const std::size_t end = warning.find(": ");
  if (end == std::string_view::npos) return warning;
  const std::size_t colon = warning.substr(0, end).find_last_not_of("0123456789");
  const bool has_line = colon != std::string_view::npos && colon + 1 < end && warning[colon] == ':';
  return has_line ? warning.substr(end + 2) : warning;
}

// Returns what a warning is about: the first name that it quotes, or else its first word.
inline std::string_view SubjectOf(std::string_view warning) {
  const std::size_t quote = warning.find('"');
  if (quote == std::string_view::npos) return warning.substr(0, warning.find(' '));
  warning.remove_prefix(quote + 1);
  return warning.substr(0, warning.find('"'));
}

// Returns the warnings with one line for those that differ only in their origins and subjects.
inline std::vector<std::string> SumUpWarnings(const std::vector<std::string>& warnings) {
  std::vector<std::string> keys;
  std::vector<std::string> subjects;
  for (const std::string& warning : warnings) {
    const std::string_view text = WithoutOrigin(warning);
    keys.push_back(WithoutName(text, subjects.emplace_back(SubjectOf(text))));
  }
  std::vector<std::string> lines;
  for (const std::vector<std::size_t>& set : SetsOfLike(keys)) {
    std::string& line = lines.emplace_back(warnings[set.front()]);
    std::vector<std::string> others;
    for (const std::size_t i : set) {
      if (subjects[i] != subjects[set.front()]) others.push_back(subjects[i]);
    }
    if (!others.empty()) {
      line += fmt::format(" (the same goes for {})", NameAFew(others));
    } else if (set.size() > 1) {
      line += fmt::format(" ({} times)", set.size());
    }
  }
  return lines;
}

}  // namespace gangfit::cli
