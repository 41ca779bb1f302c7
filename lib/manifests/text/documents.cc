#include "lib/manifests/text/documents.h"

#include <cstddef>
#include <istream>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/origin.h"
#include "lib/manifests/text/utf8_text.h"
#include "lib/scenario/document.h"
#include "lib/scenario/node_count.h"
#include "lib/scenario/spelling.h"

namespace gangfit::manifests {
namespace {

constexpr std::string_view kBlanks = " \t\r\n";

// YAML may open with a bracket too, but then seldom quotes its first key. People add comments
// to JSON, and the parser passes over them.
bool StartsWithJson(std::string_view text) {
  const std::size_t bracket = text.find_first_not_of(kBlanks);
  if (bracket != std::string_view::npos && text.substr(bracket).starts_with("//")) return true;
  const std::size_t token = text.find_first_not_of("{[ \t\r\n");
  return token != bracket && token != std::string_view::npos &&
         std::string_view("\"}]/").find(text[token]) != std::string_view::npos;
}

void SkipBlanksAndComments(Utf8Text& text, Origin& position) {
  std::string_view closer;  // of the comment that is open
  for (std::string_view rest = text.Peek(); !rest.empty(); rest = text.Peek()) {
    std::size_t length = 1;
    if (closer.empty() && (rest.starts_with("//") || rest.starts_with("/*"))) {
      closer = rest[1] == '/' ? "\n" : "*/";
      length = 2;
    } else if (closer.empty()) {
      if (kBlanks.find(rest[0]) == std::string_view::npos) return;
    } else if (rest.starts_with(closer)) {
      length = std::exchange(closer, {}).size();
    }
    while (length-- > 0) position.line += text.sbumpc() == '\n' ? 1 : 0;
  }
}

// A scenario is kept whole anyway, so looking ahead in one costs little memory.
absl::Status CountScenarioNodes(Utf8Text& text) {
  constexpr std::size_t kHead = 256;
  if (text.Peek().substr(0, kHead).find(spelling::kFormat) == std::string_view::npos)
    return absl::OkStatus();
  NodeCount nodes;
  std::size_t seen = 0;
  for (std::string_view part = text.Peek(); !part.empty() && nodes.Feed(part);
       part = text.PeekBeyond(seen))
    seen += part.size();
  return nodes.status();
}

absl::Status ParseText(Utf8Text& text, Origin position, const Sinks& sinks) {
  while (StartsWithJson(text.Peek())) {
    if (const absl::Status status = CountScenarioNodes(text); !status.ok())
      return position.Refusal(detail::CauseOf(status));
    const absl::StatusOr<Value> document = ParseJson(text, position, sinks.item);
    if (!document.ok()) return document.status();
    if (absl::Status status = sinks.document(*document); !status.ok()) return status;
    SkipBlanksAndComments(text, position);
    text.SkipByteOrderMark();
  }
  return ParseYaml(text, position, sinks);
}

}  // namespace

absl::Status ParseDocuments(std::istream& bytes, const std::string& file, const Sinks& sinks) {
  Utf8Text text(&bytes);
  absl::Status status = ParseText(text, {.file = file}, sinks);
  if (bytes.bad()) return absl::InvalidArgumentError(detail::Format("{}: cannot be read", file));
  if (!text.fault().empty())
    return Origin{.file = file, .line = text.fault_line()}.Refusal(text.fault());
  return status;
}

}  // namespace gangfit::manifests
