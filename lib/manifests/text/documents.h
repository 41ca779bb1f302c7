// From the bytes of a file to its documents.
#pragma once

#include <functional>
#include <iosfwd>
#include <string>

#include "absl/status/status.h"
#include "gangfit/origin.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

struct Sinks {
  ItemSink item;
  std::function<absl::Status(const Value& document)> document;
};

// Takes UTF-8 or UTF-16 that holds any number of JSON documents, then any number of YAML ones.
absl::Status ParseDocuments(std::istream& bytes, const std::string& file, const Sinks& sinks);

// Parses the rest of `text`, which is UTF-8, with aliases and merge keys expanded.
absl::Status ParseYaml(std::streambuf& text, const Origin& start, const Sinks& sinks);

}  // namespace gangfit::manifests
