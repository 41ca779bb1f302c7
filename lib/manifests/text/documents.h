// Parses the bytes of a file into documents. It knows nothing of what they mean.
#pragma once

#include <functional>
#include <iosfwd>
#include <string>

#include "absl/status/status.h"
#include "gangfit/origin.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

// Where a parser sends what it has read. An error from either sink ends the parse.
struct Sinks {
  ItemSink item;
  std::function<absl::Status(const Value& document)> document;
};

// Parses text that has any number of JSON documents, and then any number of YAML ones. It is UTF-8,
// or UTF-16 with a byte order mark. A fault is InvalidArgument, and names `file` and the line.
absl::Status ParseDocuments(std::istream& bytes, const std::string& file, const Sinks& sinks);

// Parses the rest of `text`, which is UTF-8, with aliases and merge keys expanded.
absl::Status ParseYaml(std::streambuf& text, const Origin& start, const Sinks& sinks);

}  // namespace gangfit::manifests
