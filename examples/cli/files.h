// Opens what the command line names: files, folders and standard input.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <streambuf>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "examples/cli/branch.h"
#include "fmt/format.h"
#include "gangfit/manifests.h"

namespace gangfit::cli {

// Passes bytes on, and on a terminal says how far a large input is.
class Progress final : public std::streambuf {
 public:
  // `size` is 0 if it is not known.
  Progress(std::istream& source, std::string name, std::uintmax_t size)
      : source_(&source), name_(std::move(name)), size_(size) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  Progress(Progress&&) = delete;
  Progress& operator=(Progress&&) = delete;
  ~Progress() override {
    if (has_shown_) std::cerr << "\r\x1b[K";
  }

 private:
  static constexpr std::uintmax_t kStep = 4U << 20U;

  int_type underflow() override {
    source_->read(buffer_.data(), static_cast<std::streamsize>(buffer_.size()));
    const std::uintmax_t before =
        std::exchange(done_, done_ + static_cast<std::uintmax_t>(source_->gcount()));
    if (is_watched_ && before / kStep != done_ / kStep) Show();
    setg(buffer_.data(), buffer_.data(), buffer_.data() + source_->gcount());
    return source_->gcount() == 0 ? traits_type::eof() : traits_type::to_int_type(buffer_.front());
  }

  void Show() {
    has_shown_ = true;
    std::cerr << fmt::format("\r\x1b[Kreading {}: {}{} MiB", Printable(name_), done_ >> 20U,
                             size_ > 0 ? fmt::format(" of {}", size_ >> 20U) : "");
  }

  std::istream* source_;
  std::string name_;
  std::uintmax_t size_;
  std::uintmax_t done_ = 0;
  bool is_watched_ = isatty(STDERR_FILENO) != 0;
  bool has_shown_ = false;
  std::array<char, 65536> buffer_{};
};

inline absl::Status ReadStream(std::istream& source, const std::string& name, std::uintmax_t size,
                               bool may_be_empty, InputReader& reader) {
  Progress progress(source, name, size);
  std::istream text(&progress);
  absl::Status status = reader.Read(text, name, may_be_empty);
  return source.bad() ? absl::InvalidArgumentError(name + ": cannot be read") : status;
}

inline absl::Status ReadFile(const std::string& path, bool may_be_empty, InputReader& reader) {
  std::ifstream file(path, std::ios::binary);
  if (!file) return absl::InvalidArgumentError(fmt::format("{}: {}", path, std::strerror(errno)));
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  return ReadStream(file, path, error ? 0 : size, may_be_empty, reader);
}

// Of a folder, the YAML and JSON files at any depth, by name, but for hidden ones.
// `read` gains the path of each file.
inline absl::Status ReadPath(const std::string& path, InputReader& reader,
                             std::vector<std::string>& read) {
  namespace fs = std::filesystem;
  if (path == "-") return ReadStream(std::cin, "<stdin>", 0, false, reader);
  read.push_back(path);
  std::error_code error;
  if (!fs::is_directory(path, error)) return ReadFile(path, false, reader);
  std::vector<std::string> files;
  for (fs::recursive_directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string ending = absl::AsciiStrToLower(entry->path().extension().string());
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if ((ending == ".yaml" || ending == ".yml" || ending == ".json") &&
               !entry->is_directory(error)) {
      files.push_back(entry->path().string());
    }
  }
  if (error) return absl::InvalidArgumentError(fmt::format("{}: {}", path, error.message()));
  if (files.empty())
    return absl::InvalidArgumentError(path + ": the folder has no .yaml, .yml or .json file");
  std::sort(files.begin(), files.end());
  read.insert(read.end(), files.begin(), files.end());
  absl::Status status;
  for (const std::string& file : files) {
    if (status.ok()) status = ReadFile(file, /*may_be_empty=*/true, reader);
  }
  return status;
}

}  // namespace gangfit::cli
