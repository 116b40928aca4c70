#include "base/number_table.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/files.h"
#include "base/text.h"
#include "offramp/error.h"

namespace offramp {
namespace {

using Cells = std::vector<std::string_view>;

// Where the comma is the decimal mark, spreadsheets separate with one of the first two.
constexpr std::string_view kSeparators = ";\t, ";

/// A space as the separator stands for any run of spaces and tabs.
Cells split_cells(std::string_view line, char separator) {
  Cells cells;
  size_t start = 0;
  bool quoted = false;
  for (size_t at = 0; at <= line.size(); ++at) {
    if (at < line.size()) {
      if (line[at] == '"') quoted = !quoted;
      if (quoted || (line[at] != separator && (separator != ' ' || line[at] != '\t'))) continue;
    }
    std::string_view cell = trim(line.substr(start, at - start));
    start = at + 1;
    if (separator == ' ' && cell.empty()) continue;
    if (cell.size() > 1 && cell.front() == '"' && cell.back() == '"')
      cell = trim(cell.substr(1, cell.size() - 2));
    cells.push_back(cell);
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

/// A spreadsheet's error, such as #N/A or #DIV/0!, is a cell and not a comment.
bool is_comment(std::string_view line) {
  line = trim(line);
  if (line.starts_with('"')) line.remove_prefix(1);
  const std::string_view word = line.substr(0, line.find_first_of(";\t, \""));
  const bool error = word.starts_with("#N/") || word == "#NV" || word.ends_with('!') || word.ends_with('?');
  return word.starts_with('#') && !error;
}

std::optional<double> parse_number(std::string_view cell) {
  std::string plain = lower_case(cell.substr(cell.starts_with('+') ? 1 : 0));
  if (plain == "true" || plain == "false") return plain == "true" ? 1 : 0;
  std::ranges::replace(plain, ',', '.');
  double value = 0;
  const char* const end = plain.data() + plain.size();
  const auto [stop, error] = std::from_chars(plain.data(), end, value);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

int64_t count_numbers(const Cells& cells) {
  return std::ranges::count_if(cells, [](std::string_view cell) { return parse_number(cell).has_value(); });
}

/// Whether `mark` stands where it does in 1,234.
bool may_group_thousands(std::string_view number, char mark) {
  if (number.starts_with('-') || number.starts_with('+')) number.remove_prefix(1);
  const size_t at = number.find(mark);
  return at >= 1 && at <= 3 && number.size() == at + 4 && number[0] != '0' &&
         number.find_first_of("eE") == std::string_view::npos;
}

/// The one that gives the most numbers, or else the first that splits the line at all.
char likeliest_separator(std::string_view line) {
  return std::ranges::max(kSeparators, {}, [&](char separator) {
    const Cells cells = split_cells(line, separator);
    return std::pair(count_numbers(cells), cells.size() > 1);
  });
}

std::vector<std::string> column_names(const Cells& cells) {
  std::vector<std::string> names;
  for (const std::string_view cell : cells)
    std::ranges::replace(names.emplace_back(lower_case(cell)), ' ', '_');
  return names;
}

}  // namespace

void NumberTable::read(const fs::path& path, const std::function<void(const NumberTable&)>& visit,
                       const std::string& needed_column) {
  constexpr int kMostTitles = 1000;
  NumberTable table(path);
  int titles = 0;
  bool has_rows = false;
  // Titles and other columns may be in any encoding that keeps ASCII.
  for_each_raw_line(path, [&](int64_t number, std::string_view line) {
    table.line_ = number;
    if (line.find_first_not_of(kSeparators) == std::string_view::npos) return;
    if (!table.separator_) {
      table.first_line_ = number;
      if (++titles > kMostTitles) return;
      if (needed_column.empty() ? !table.find_numbers(line) : !table.find_header(line, needed_column)) return;
      if (!needed_column.empty()) return;
    }
    if (is_comment(line)) return;
    const char usual = table.separator_.value_or(' ');
    table.cells_ =
        split_cells(line, line.find(usual) != std::string_view::npos ? usual : likeliest_separator(line));
    if (table.cells_.empty()) return;
    // Joined files repeat their header.
    if (!parse_number(table.cells_[0]) && column_names(table.cells_) == table.header_) return;
    has_rows = true;
    visit(table);
  });
  if (has_rows) return;
  const std::string where = titles > kMostTitles ? concat(" in its first ", kMostTitles, " rows") : "";
  if (!table.separator_ && !needed_column.empty())
    throw InputError(path.string(), " needs a header with the column ", needed_column, where);
  throw InputError(path.string(), " holds no rows of numbers", where);
}

bool NumberTable::find_header(std::string_view line, const std::string& needed_column) {
  if (line.starts_with('#')) line.remove_prefix(1);  // As NumPy writes a header.
  for (const char separator : kSeparators) {
    header_ = column_names(split_cells(line, separator));
    if (std::ranges::find(header_, needed_column) == header_.end()) continue;
    separator_ = separator;
    return true;
  }
  return false;
}

bool NumberTable::find_numbers(std::string_view line) {
  if (is_comment(line)) return false;
  const char separator = likeliest_separator(line);
  const Cells cells = split_cells(line, separator);
  const int64_t numbers = count_numbers(cells);
  // A title may hold a number, and a row whose first cell is spoilt must not pass for a title.
  if (numbers < 2 || (!parse_number(cells[0]) && 2 * numbers <= std::ssize(cells))) {
    header_ = column_names(cells);
    return false;
  }
  separator_ = separator;
  return true;
}

bool NumberTable::has_decimal_commas() const {
  if (has_decimal_commas_) return *has_decimal_commas_;
  bool found = false;
  for_each_raw_line(path_, [&](int64_t number, std::string_view line) {
    if (found || number < first_line_ || line.find(',') == std::string_view::npos || is_comment(line)) return;
    found = std::ranges::any_of(split_cells(line, separator_.value_or(' ')), [](std::string_view cell) {
      return cell.find(',') != std::string_view::npos && !may_group_thousands(cell, ',') &&
             parse_number(cell);
    });
  });
  has_decimal_commas_ = found;
  return found;
}

bool NumberTable::is_zero(size_t column) const {
  return column < width() && parse_number(cells_[column]) == 0.0;
}

double NumberTable::at(size_t column) const {
  constexpr size_t kLongestQuote = 40;
  const std::string_view cell = column >= width() || cells_[column].empty() ? "nan" : cells_[column];
  const std::optional<double> value = parse_number(cell);
  if (!value) refuse(concat("'", cell.substr(0, kLongestQuote), "' is not a plain number such as 1234.5"));
  if (!std::isfinite(*value)) refuse(concat("column ", column + 1, " holds no finite number"));
  // The file's other numbers tell which mark is the decimal one.
  if ((may_group_thousands(cell, ',') && !has_decimal_commas()) ||
      (may_group_thousands(cell, '.') && separator_ != ',' && has_decimal_commas())) {
    refuse(concat("'", cell,
                  "' could be either of two numbers; use decimal points, and no thousands separators"));
  }
  return *value;
}

void NumberTable::refuse(const std::string& cause) const {
  throw InputError(path_.string(), ", line ", line_, ": ", cause);
}

}  // namespace offramp
