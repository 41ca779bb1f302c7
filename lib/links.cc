// Reads the matrix that `nvidia-smi topo -m` prints: a header that names the columns, and a row for
// each GPU.
#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_replace.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/limits.h"
#include "gangfit/links.h"

namespace gangfit::detail {
namespace {

using MatrixCells = std::vector<std::string>;

// Pasting turns tabs into spaces of either kind, and may drop the escape of an underline code.
MatrixCells SplitMatrixLine(const std::string& line) {
  const std::string plain = absl::StrReplaceAll(
      line,
      {{"\x1b", ""}, {"^[[4m", ""}, {"^[[0m", ""}, {"[4m", ""}, {"[0m", ""}, {"\u00a0", " "}});
  MatrixCells cells;
  for (std::size_t start = 0, end = 0; start < plain.size(); start = end + 1) {
    end = std::min(plain.find_first_of(" \t\r", start), plain.size());
    if (end > start) cells.push_back(plain.substr(start, end - start));
  }
  return cells;
}

// Returns the number that follows `prefix`, as the 12 of "NV12".
std::optional<std::size_t> NumberAfter(std::string_view prefix, std::string_view cell) {
  if (!cell.starts_with(prefix)) return std::nullopt;
  std::uint16_t number = 0;
  const char* last = cell.data() + cell.size();
  const auto [end, error] = std::from_chars(cell.data() + prefix.size(), last, number);
  if (error != std::errc() || end != last) return std::nullopt;
  return number;
}

std::optional<std::int32_t> LinkScore(std::string_view cell) {
  constexpr std::array<std::pair<std::string_view, std::int32_t>, 6> kPaths = {
      {{"SYS", 10}, {"SOC", 10}, {"NODE", 20}, {"PHB", 30}, {"PXB", 40}, {"PIX", 50}}};
  for (const auto& [name, score] : kPaths) {
    if (cell == name) return score;
  }
  const std::size_t links = NumberAfter("NV", cell).value_or(0);
  if (links == 0) return std::nullopt;
  return static_cast<std::int32_t>(100 * links);
}

// Reads one matrix, line by line, and checks that it is complete and symmetric.
class LinkMatrixReader {
 public:
  explicit LinkMatrixReader(const std::vector<std::string>& ids) : ids_(&ids), rows_(ids.size()) {}

  absl::StatusOr<std::vector<DeviceLink>> Read(std::string_view text) {
    for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
      end = std::min(text.find('\n', start), text.size());
      ++line_;
      const MatrixCells cells = SplitMatrixLine(std::string(text.substr(start, end - start)));
      if (cells.empty()) continue;
      absl::Status status = header_line_ == 0 ? ReadHeader(cells) : ReadRow(cells);
      if (!status.ok()) return status;
    }
    if (header_line_ == 0) return Invalid(R"(link matrix: no line has the heading "GPU0")");
    std::vector<DeviceLink> links;
    for (std::size_t a = 0; a < rows_.size(); ++a) {
      if (rows_[a].empty()) return Refuse(header_line_, GpuName(a), "this column has no row");
      for (std::size_t b = a + 1; b < rows_.size(); ++b) {
        links.push_back({(*ids_)[a], (*ids_)[b], rows_[a][b]});
      }
    }
    return links;
  }

 private:
  static std::string GpuName(std::size_t gpu) { return Format("GPU{}", gpu); }

  static absl::Status Refuse(std::size_t line, std::string_view cell, std::string_view cause) {
    return Invalid("link matrix: line {}, cell {}: {}", line, cell, cause);
  }

  // Passes over a line that is not the header.
  absl::Status ReadHeader(const MatrixCells& cells) {
    const auto has = [&](std::string_view cell) {
      return std::find(cells.begin(), cells.end(), cell) != cells.end();
    };
    if (!has("GPU0")) return absl::OkStatus();
    if (has("X")) return Refuse(line_, cells[0], "this row comes before the header");
    header_line_ = line_;
    columns_.resize(ids_->size());
    for (std::size_t column = 0; column < cells.size(); ++column) {
      const std::optional<std::size_t> gpu = NumberAfter("GPU", cells[column]);
      if (!gpu) continue;
      if (*gpu >= ids_->size()) {
        return Refuse(line_, cells[column], Format("it has no id, of {} given", ids_->size()));
      }
      if (columns_[*gpu] != 0) return Refuse(line_, cells[column], "the column is repeated");
      columns_[*gpu] = column + 1;
    }
    for (std::size_t gpu = 0; gpu < columns_.size(); ++gpu) {
      if (columns_[gpu] != 0) continue;
      return Refuse(line_, GpuName(gpu), Format(R"(no column for the id "{}")", (*ids_)[gpu]));
    }
    return absl::OkStatus();
  }

  // Passes over a line that is not a GPU's row.
  absl::Status ReadRow(const MatrixCells& cells) {
    const std::optional<std::size_t> gpu = NumberAfter("GPU", cells[0]);
    if (!gpu) return absl::OkStatus();
    if (*gpu >= rows_.size()) return Refuse(line_, cells[0], "this row has no column");
    if (!rows_[*gpu].empty()) return Refuse(line_, cells[0], "the row is repeated");
    rows_[*gpu].resize(rows_.size());
    for (std::size_t other = 0; other < rows_.size(); ++other) {
      const std::string fault = columns_[other] < cells.size()
                                    ? ReadCell(*gpu, other, cells[columns_[other]])
                                    : "the row ends before it";
      if (!fault.empty()) return Refuse(line_, cells[0] + "/" + GpuName(other), fault);
    }
    return absl::OkStatus();
  }

  // Records the cell's score. Returns what is wrong with the cell, or the empty string.
  std::string ReadCell(std::size_t gpu, std::size_t other, const std::string& cell) {
    if (gpu == other) return cell == "X" ? "" : Format(R"("{}" should be "X")", cell);
    const std::optional<std::int32_t> score = LinkScore(cell);
    if (!score) return Format(R"("{}" is not a kind of link)", cell);
    if (!rows_[other].empty() && rows_[other][gpu] != *score) {
      return Format(R"("{}" differs from cell GPU{}/GPU{})", cell, other, gpu);
    }
    rows_[gpu][other] = *score;
    return "";
  }

  const std::vector<std::string>* ids_;
  std::size_t line_ = 0;
  std::size_t header_line_ = 0;                  // 0 until it is found
  std::vector<std::size_t> columns_;             // by GPU: its place in a row, after the label
  std::vector<std::vector<std::int32_t>> rows_;  // by GPU; empty until it is read
};

absl::Status ValidateLinkIds(const std::vector<std::string>& ids) {
  if (std::ssize(ids) > limits::kNodeDevices) {
    return Invalid("link matrix: {} ids are past the limit of {} devices", ids.size(),
                   limits::kNodeDevices);
  }
  std::set<std::string_view> seen;
  for (std::size_t gpu = 0; gpu < ids.size(); ++gpu) {
    if (ids[gpu].empty()) return Invalid("link matrix: the id of GPU{} is empty", gpu);
    if (!seen.insert(ids[gpu]).second) {
      return Invalid(R"(link matrix: the id "{}" of GPU{} is repeated)", ids[gpu], gpu);
    }
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace gangfit::detail

namespace gangfit {

absl::StatusOr<std::vector<DeviceLink>> ParseLinkMatrix(std::string_view text,
                                                        const std::vector<std::string>& ids) {
  return detail::Guarded([&]() -> absl::StatusOr<std::vector<DeviceLink>> {
    if (absl::Status status = detail::ValidateLinkIds(ids); !status.ok()) return status;
    return detail::LinkMatrixReader(ids).Read(text);
  });
}

}  // namespace gangfit
