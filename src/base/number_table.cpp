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

constexpr size_t kMostBytes = size_t{256} << 20;
constexpr size_t kLongestLine = 4096;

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
  const MappedFile file(path);
  NumberTable table{.origin = path.string(), .header = {}, .rows = {}};
  std::string_view text = file.text();
  if (text.size() > kMostBytes) throw InputError(table.origin, " is larger than 256 MB");
  if (text.find('\0') != std::string_view::npos) {
    throw InputError(table.origin,
                     " is not UTF-8 text; if it is UTF-16 or a workbook, save it as CSV in UTF-8");
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);

  for (int64_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
    Row row{number, {}};
    if (line.size() > kLongestLine) table.refuse(row, concat("it is longer than ", kLongestLine, " bytes"));
    const std::vector<std::string> cells = split_cells(line);
    if (cells.empty() || cells[0].starts_with('#')) continue;
    const bool has_number = std::any_of(cells.begin(), cells.end(), [](const std::string& cell) {
      return !cell.empty() && parse_number(cell);
    });
    const bool title = table.rows.empty() && !parse_number(cells[0]);
    if (title || !has_number) {
      std::vector<std::string> words;
      std::transform(cells.begin(), cells.end(), std::back_inserter(words), lower_case);
      if (table.rows.empty()) table.header = words;
      if (words == table.header) continue;  // Joined files repeat their header.
    }
    for (const std::string& cell : cells) {
      const std::optional<double> value = parse_number(cell);
      if (!value)
        table.refuse(row, concat("'", cell.substr(0, 40), "' is not a plain number such as 1234.5"));
      row.values.push_back(*value);
    }
    table.rows.push_back(std::move(row));
  }
  if (table.rows.empty()) throw InputError(table.origin, " holds no rows of numbers");
  return table;
}

double NumberTable::at(const Row& row, size_t column) const {
  if (column >= row.values.size() || !std::isfinite(row.values[column])) {
    refuse(row, concat("column ", column + 1, " holds no finite number"));
  }
  return row.values[column];
}

void NumberTable::refuse(const Row& row, const std::string& cause) const {
  throw InputError(origin, ", line ", row.line, ": ", cause);
}

}  // namespace offramp
