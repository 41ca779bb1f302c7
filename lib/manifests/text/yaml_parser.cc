// Builds a tree of Values for each document from libyaml's events, in one pass. The time is linear
// in the text and in what its aliases copy, and both the depth and the copying have limits.
#include <yaml.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <new>
#include <set>
#include <streambuf>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/limits.h"
#include "gangfit/origin.h"
#include "lib/manifests/text/documents.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {
namespace {

// The memory and the depth of nesting that a copy of a value adds to a document.
struct Extent {
  std::size_t bytes = 0;
  std::int64_t depth = 0;
};

Extent MeasureExtent(const Value& value) {
  Extent extent{.bytes = sizeof(Value) + value.key.size() + value.text.size()};
  for (const Value& child : value.children) {
    const Extent below = MeasureExtent(child);
    extent.bytes += below.bytes;
    extent.depth = std::max(extent.depth, below.depth);
  }
  if (value.kind == Value::Kind::kList || value.kind == Value::Kind::kMap) ++extent.depth;
  return extent;
}

std::string_view View(const yaml_char_t* text) {
  return text == nullptr ? std::string_view() : reinterpret_cast<const char*>(text);
}

// Parses one stream. It keeps the first fault, and reads no event after that.
class YamlParser {
 public:
  YamlParser(std::streambuf* text, Origin start, const Sinks* sinks)
      : text_(text), start_(std::move(start)), sinks_(sinks) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_input(&parser_, &YamlParser::Feed, this);
    yaml_parser_set_encoding(&parser_, YAML_UTF8_ENCODING);
  }
  YamlParser(const YamlParser&) = delete;
  YamlParser& operator=(const YamlParser&) = delete;
  ~YamlParser() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  absl::Status Run() {
    while (Next() && event_.type != YAML_STREAM_END_EVENT) {
      if (event_.type != YAML_DOCUMENT_START_EVENT || !Next()) continue;
      anchors_.clear();
      Value document;
      ParseValue(0, nullptr, document);
      if (status_.ok()) status_ = sinks_->document(document);
    }
    return absl::IsInvalidArgument(status_) ? NoteNoBreakSpace(status_) : status_;
  }

 private:
  // libyaml gives only a byte offset for a bad character. It lies in the chunk last fed, so that
  // chunk is kept to find its line.
  static int Feed(void* data, unsigned char* buffer, std::size_t size, std::size_t* size_read) {
    YamlParser& self = *static_cast<YamlParser*>(data);
    char* bytes = reinterpret_cast<char*>(buffer);
    *size_read =
        static_cast<std::size_t>(self.text_->sgetn(bytes, static_cast<std::streamsize>(size)));
    if (*size_read == 0) return 1;
    self.lines_before_chunk_ += std::count(self.chunk_.begin(), self.chunk_.end(), '\n');
    self.bytes_before_chunk_ += self.chunk_.size();
    self.chunk_.assign(bytes, *size_read);
    return 1;
  }

  [[nodiscard]] std::int64_t LineOf(const yaml_mark_t& mark) const {
    return start_.line + static_cast<std::int64_t>(mark.line);
  }

  [[nodiscard]] std::int64_t LineInChunk(std::size_t offset) const {
    const std::string_view before = std::string_view(chunk_).substr(0, offset);
    return start_.line + lines_before_chunk_ + std::count(before.begin(), before.end(), '\n');
  }

  // Text pasted from a web page has these where YAML needs spaces, and they look the same.
  [[nodiscard]] absl::Status NoteNoBreakSpace(const absl::Status& refusal) const {
    const std::size_t at = std::min(chunk_.find(":\xC2\xA0"), chunk_.find("\n\xC2\xA0"));
    if (at == std::string::npos) return refusal;
    return absl::InvalidArgumentError(
        detail::Format("{}; line {} has a no-break space (U+00A0), which YAML takes for a letter",
                       std::string(refusal.message()), LineInChunk(at + 1)));
  }

  void Fail(std::int64_t line, std::string_view cause) {
    if (status_.ok()) status_ = Origin{.file = start_.file, .line = line}.Refusal(cause);
  }

  void FailSyntax() {
    const char* problem = parser_.problem;
    if (problem == nullptr) throw std::bad_alloc();  // all that libyaml gives no words for
    if (parser_.error == YAML_READER_ERROR) {
      const std::size_t offset = std::max(parser_.problem_offset, bytes_before_chunk_);
      Fail(LineInChunk(offset - bytes_before_chunk_),
           detail::Format(
               "not text in UTF-8: {}; save it as UTF-8, or as UTF-16 with a byte order mark",
               problem));
      return;
    }
    std::string cause = detail::Format("not valid YAML: {}", problem);
    if (parser_.context != nullptr) {
      cause += detail::Format(" {} from line {}", parser_.context, LineOf(parser_.context_mark));
    }
    const int next = parser_.buffer.pointer < parser_.buffer.last ? *parser_.buffer.pointer : 0;
    if (next == '\t') cause += "; indent with spaces, not tabs";
    if (next == '`') cause += "; remove the Markdown backticks";
    Fail(LineOf(parser_.problem_mark), cause);
  }

  bool Next() {
    if (!status_.ok()) return false;
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) == 0) FailSyntax();
    return status_.ok();
  }

  // This and ChargeCopy return whether the parse is still free of faults.
  bool CheckDepth(std::int64_t line, std::int64_t depth) {
    if (depth > limits::kDocumentDepth) {
      Fail(line, detail::Format("nested deeper than the limit of {}", limits::kDocumentDepth));
    }
    return status_.ok();
  }
  // A few lines of nested aliases can stand for billions of values, so what they copy is capped.
  bool ChargeCopy(std::int64_t line, const Extent& extent) {
    copied_bytes_ += extent.bytes;
    if (std::cmp_greater(copied_bytes_, limits::kAliasMebibytes << 20U)) {
      Fail(line,
           detail::Format("aliases expand past the limit of {} MiB", limits::kAliasMebibytes));
    }
    return status_.ok();
  }

  // Parses the value that the current event opens, inside `depth` lists and maps. `items_of` is
  // the document so far if this is its `items`.
  void ParseValue(std::int64_t depth, const Value* items_of, Value& value) {
    value.line = LineOf(event_.start_mark);
    if (event_.type == YAML_ALIAS_EVENT) {
      value = ExpandAlias(value.line, depth);
      return;
    }
    const auto [anchor, tag] = AnchorAndTag();
    if (!tag.empty() && tag != "!" && !tag.starts_with("tag:yaml.org,2002:")) {
      Fail(value.line, detail::Format("unknown tag \"{}\"", tag));
    } else if (event_.type == YAML_SCALAR_EVENT) {
      ParseScalar(tag, value);
    } else if (CheckDepth(value.line, depth + 1)) {
      if (value.children.capacity() == 0) value.children.reserve(Value::LikelyChildren(nullptr));
      if (event_.type == YAML_SEQUENCE_START_EVENT) {
        ParseList(depth + 1, items_of, value);
      } else {
        ParseMap(depth + 1, value);
      }
    }
    if (!anchor.empty() && ChargeCopy(value.line, MeasureExtent(value))) anchors_[anchor] = value;
  }

  // Returns those of the current event. The view of the tag lasts until the next event.
  [[nodiscard]] std::pair<std::string, std::string_view> AnchorAndTag() const {
    const auto of = [](const auto& data) {
      return std::pair(std::string(View(data.anchor)), View(data.tag));
    };
    if (event_.type == YAML_SCALAR_EVENT) return of(event_.data.scalar);
    if (event_.type == YAML_SEQUENCE_START_EVENT) return of(event_.data.sequence_start);
    return of(event_.data.mapping_start);
  }

  Value ExpandAlias(std::int64_t line, std::int64_t depth) {
    const std::string name(View(event_.data.alias.anchor));
    const auto anchor = anchors_.find(name);
    if (anchor == anchors_.end()) {
      Fail(line, detail::Format("the alias *{} has no complete anchor before it", name));
      return {};
    }
    const Extent extent = MeasureExtent(anchor->second);
    if (!CheckDepth(line, depth + extent.depth) || !ChargeCopy(line, extent)) return {};
    return anchor->second;
  }

  void ParseScalar(std::string_view tag, Value& value) const {
    const auto& scalar = event_.data.scalar;
    value.text.assign(reinterpret_cast<const char*>(scalar.value), scalar.length);
    const std::string_view text = value.text;
    const bool spelt_null =
        text.empty() || text == "~" || text == "null" || text == "Null" || text == "NULL";
    const bool plain = tag.empty() && scalar.style == YAML_PLAIN_SCALAR_STYLE;
    const bool null = (plain && spelt_null) || tag == YAML_NULL_TAG;
    value.kind = null ? Value::Kind::kNull : Value::Kind::kScalar;
  }

  void ParseList(std::int64_t depth, const Value* items_of, Value& list) {
    list.kind = Value::Kind::kList;
    while (Next() && event_.type != YAML_SEQUENCE_END_EVENT) {
      Value item;
      if (event_.type == YAML_MAPPING_START_EVENT && !list.children.empty())
        item.children.reserve(Value::LikelyChildren(&list.children.back()));
      ParseValue(depth, nullptr, list.children.emplace_back(std::move(item)));
      if (items_of == nullptr || !status_.ok()) continue;
      const absl::StatusOr<bool> taken = sinks_->item(*items_of, list.children.back());
      status_ = taken.status();
      if (taken.value_or(false)) list.children.pop_back();
    }
  }

  void ParseMap(std::int64_t depth, Value& map) {
    map.kind = Value::Kind::kMap;
    std::vector<Value> merged;
    while (Next() && event_.type != YAML_MAPPING_END_EVENT) {
      Value key;
      ParseValue(depth, nullptr, key);
      if (key.kind == Value::Kind::kList || key.kind == Value::Kind::kMap) {
        Fail(key.line, "a list or map is used as a key; is this a template not yet rendered?");
      }
      if (!Next()) return;
      const std::string_view name = key.text;
      if (name == "<<") {
        ParseSources(depth, key.line, merged);
        continue;
      }
      if (depth == 1 && name == "items") {
        Value items;  // apart, as the sink is shown the map with each of them
        ParseValue(depth, &map, items);
        map.children.push_back(std::move(items));
      } else {
        ParseValue(depth, nullptr, map.children.emplace_back());
      }
      map.children.back().line = key.line;
      map.children.back().key = std::move(key.text);
    }
    if (!merged.empty()) Merge(std::move(merged), map);
  }

  // Parses the value of a merge key, and adds the maps that it names to `sources`.
  void ParseSources(std::int64_t depth, std::int64_t line, std::vector<Value>& sources) {
    Value value;
    ParseValue(depth, nullptr, value);
    value.line = line;
    if (value.kind == Value::Kind::kList) {
      for (Value& source : value.children) sources.push_back(std::move(source));
    } else {
      sources.push_back(std::move(value));
    }
  }

  // The map's own keys win over those merged in, and an earlier source's over a later one's.
  void Merge(std::vector<Value> sources, Value& map) {
    std::set<std::string> taken;
    for (const Value& child : map.children) taken.insert(child.key);
    for (Value& source : sources) {
      if (source.kind != Value::Kind::kMap) {
        Fail(source.line, "the merge key << takes a map or a list of maps");
      }
      // A key that one source has twice is kept twice, for Document to refuse.
      const std::size_t first = map.children.size();
      for (Value& child : source.children) {
        if (!taken.contains(child.key)) map.children.push_back(std::move(child));
      }
      for (std::size_t i = first; i < map.children.size(); ++i) taken.insert(map.children[i].key);
    }
  }

  std::streambuf* text_;
  Origin start_;
  const Sinks* sinks_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  absl::Status status_;
  std::map<std::string, Value> anchors_;
  std::size_t copied_bytes_ = 0;
  std::string chunk_;
  std::size_t bytes_before_chunk_ = 0;
  std::int64_t lines_before_chunk_ = 0;
};

}  // namespace

absl::Status ParseYaml(std::streambuf& text, const Origin& start, const Sinks& sinks) {
  return YamlParser(&text, start, &sinks).Run();
}

}  // namespace gangfit::manifests
