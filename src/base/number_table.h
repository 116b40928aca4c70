#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace offramp {

/// A text file of numbers, separated by commas, semicolons, tabs or spaces.
struct NumberTable {
  struct Row {
    int64_t line;                ///< Counts from 1.
    std::vector<double> values;  ///< NaN for an empty cell.
  };

  std::string origin;
  std::vector<std::string> header;  ///< The last line of words above the numbers, in lower case.
  std::vector<Row> rows;

  /// Skips titles, comments and empty rows. Throws `InputError`, naming the line and the value.
  static NumberTable read(const std::filesystem::path& path);

  /// The finite number in one cell.
  double at(const Row& row, size_t column) const;
  [[noreturn]] void refuse(const Row& row, const std::string& cause) const;
};

}  // namespace offramp
