// Reads the plain CSV files of the traces.
#pragma once

#include <cstddef>
#include <cstdint>
#include <fstream>
#include <map>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

namespace gangfit::replay {

class BadInput : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Its fields are plain: the trace quotes none.
class CsvRow {
 public:
  CsvRow(std::string where, std::map<std::string, std::string> fields)
      : where_(std::move(where)), fields_(std::move(fields)) {}

  [[nodiscard]] std::string Text(const std::string& column) const {
    const auto found = fields_.find(column);
    return found == fields_.end() ? "" : found->second;
  }

  [[nodiscard]] std::int64_t Count(const std::string& column) const {
    std::int32_t count = 0;
    if (!absl::SimpleAtoi(Text(column), &count) || count < 0)
      throw BadInput(where_ + ": " + column + " is not a count");
    return count;
  }

 private:
  std::string where_;
  std::map<std::string, std::string> fields_;
};

inline std::vector<CsvRow> ReadCsv(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw BadInput("cannot read " + path);
  std::vector<std::string> columns;
  std::vector<CsvRow> rows;
  std::string line;
  for (int number = 1; std::getline(file, line); ++number) {
    if (line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
    absl::StripAsciiWhitespace(&line);
    if (line.empty()) continue;
    std::vector<std::string> cells = absl::StrSplit(line, ',');
    const std::string where = path + ":" + std::to_string(number);
    if (line.find('"') != std::string::npos) throw BadInput(where + ": a field is quoted");
    if (columns.empty()) {
      columns = std::move(cells);
      continue;
    }
    if (cells.size() != columns.size())
      throw BadInput(where + ": it has another number of fields than the header");
    std::map<std::string, std::string> fields;
    for (std::size_t i = 0; i < cells.size(); ++i) fields[columns[i]] = cells[i];
    rows.emplace_back(where, std::move(fields));
  }
  if (rows.empty()) throw BadInput(path + " has no rows");
  return rows;
}

}  // namespace gangfit::replay
