#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace offramp {

/// One row at a time of a text file of numbers, separated by commas, semicolons, tabs or spaces.
class NumberTable {
 public:
  /// Visits each row but titles, comments and empty ones. The rows start below the header that has
  /// `needed_column`, or without one, at the first row of numbers. Throws `InputError` if there are none.
  static void read(const std::filesystem::path& path, const std::function<void(const NumberTable&)>& visit,
                   const std::string& needed_column = "");

  /// The names above the numbers, if any: in lower case, with underscores for spaces.
  const std::vector<std::string>& header() const { return header_; }
  size_t width() const { return cells_.size(); }
  bool is_zero(size_t column) const;

  /// The finite number in one cell. Otherwise it throws `InputError`, naming the line and the value.
  double at(size_t column) const;
  [[noreturn]] void refuse(const std::string& cause) const;

 private:
  explicit NumberTable(std::filesystem::path path) : path_(std::move(path)) {}

  bool find_header(std::string_view line, const std::string& needed_column);
  bool find_numbers(std::string_view line);
  bool has_decimal_commas() const;

  std::filesystem::path path_;
  std::vector<std::string> header_;
  std::optional<char> separator_;  // Known once the titles are over.
  int64_t first_line_ = 0, line_ = 0;
  std::vector<std::string_view> cells_;
  mutable std::optional<bool> has_decimal_commas_;
};

}  // namespace offramp
