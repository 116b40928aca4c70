#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace offramp {

/// A text file of numbers, separated by commas, semicolons, tabs or spaces.
struct NumberTable {
  struct Row {
    int64_t line;                           ///< Counts from 1.
    std::vector<double> values;             ///< NaN for a cell without a number.
    std::map<size_t, std::string> words{};  ///< What such cells hold, by column.
  };

  std::string origin;
  std::vector<std::string> header;  ///< The last line of words above the numbers, in lower case.
  std::vector<Row> rows;

  /// Skips titles, comments and empty rows.
  static NumberTable read(const std::filesystem::path& path);

  /// The finite number in one cell. Otherwise it throws `InputError`, naming the line and the value.
  double at(const Row& row, size_t column) const;
  [[noreturn]] void refuse(const Row& row, const std::string& cause) const;
};

}  // namespace offramp
