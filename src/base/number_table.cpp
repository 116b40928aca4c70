#include "base/number_table.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

#include "base/files.h"
#include "base/text.h"
#include "offramp/error.h"

namespace offramp {
namespace {

std::vector<std::string> split_cells(std::string_view line) {
  // Where the comma is the decimal mark, spreadsheets separate with one of the first two.
  char separator = ' ';
  for (const char candidate : {',', '\t', ';'}) {
    if (trim(line).find(candidate) != std::string_view::npos) separator = candidate;
  }
  std::vector<std::string> cells(1);
  bool quoted = false;
  for (const char letter : separator == ' ' ? trim(line) : line) {
    if (letter == '"') {
      quoted = !quoted;
    } else if (letter != separator || quoted) {
      cells.back() += letter;
    } else if (separator != ' ' || !cells.back().empty()) {
      cells.emplace_back();
    }
  }
  for (std::string& cell : cells) cell = std::string(trim(cell));
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

/// A spreadsheet's error, such as #N/A or #DIV/0!, is a cell and not a comment.
bool is_comment(const std::string& cell) {
  const bool error =
      cell == "#N/A" || (cell.find(' ') == std::string::npos && (cell.ends_with('!') || cell.ends_with('?')));
  return cell.starts_with('#') && !error;
}

std::optional<double> parse_number(std::string cell) {
  if (cell.empty()) return NAN;
  if (const std::string word = lower_case(cell); word == "true" || word == "false")
    return word == "true" ? 1 : 0;
  const size_t comma = cell.find(',');
  // "1,234" could be either a thousand or one and a bit.
  const bool ambiguous = comma <= 3 && cell.size() == comma + 4 && cell[0] != '0';
  if (comma != std::string::npos && !ambiguous) cell[comma] = '.';
  double value = 0;
  const char* const end = cell.data() + cell.size();
  const auto [stop, error] = std::from_chars(cell.data() + (cell[0] == '+' ? 1 : 0), end, value);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

}  // namespace

NumberTable NumberTable::read(const fs::path& path) {
  NumberTable table{.origin = path.string(), .header = {}, .rows = {}};
  for_each_line(path, [&](int64_t number, std::string_view line) {
    Row row{number, {}};
    const std::vector<std::string> cells = split_cells(line);
    if (cells.empty() || is_comment(cells[0])) return;
    const bool has_number = std::any_of(cells.begin(), cells.end(), [](const std::string& cell) {
      return !cell.empty() && parse_number(cell);
    });
    const bool title = table.rows.empty() && !parse_number(cells[0]) &&
                       (cells.size() < 2 || cells.size() != table.header.size());
    if (title || !has_number) {
      std::vector<std::string> words;
      std::transform(cells.begin(), cells.end(), std::back_inserter(words), lower_case);
      if (table.rows.empty()) table.header = words;
      if (words == table.header) return;  // Joined files repeat their header.
    }
    for (const std::string& cell : cells) {
      const std::optional<double> value = parse_number(cell);
      if (!value) row.words[row.values.size()] = cell.substr(0, 40);
      row.values.push_back(value.value_or(NAN));
    }
    table.rows.push_back(std::move(row));
  });
  if (table.rows.empty()) throw InputError(table.origin, " holds no rows of numbers");
  return table;
}

double NumberTable::at(const Row& row, size_t column) const {
  if (row.words.contains(column))
    refuse(row, concat("'", row.words.at(column), "' is not a plain number such as 1234.5"));
  if (column >= row.values.size() || !std::isfinite(row.values[column])) {
    refuse(row, concat("column ", column + 1, " holds no finite number"));
  }
  return row.values[column];
}

void NumberTable::refuse(const Row& row, const std::string& cause) const {
  throw InputError(origin, ", line ", row.line, ": ", cause);
}

}  // namespace offramp
