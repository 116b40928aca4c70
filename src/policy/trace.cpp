#include "offramp/trace.h"

#include <algorithm>

#include "base/files.h"
#include "base/number_table.h"
#include "base/text.h"
#include "offramp/error.h"

namespace offramp {
namespace {

/// The columns `name`_1, `name`_2, ..., as far as they go.
std::vector<size_t> numbered_columns(const NumberTable& table, const std::string& name,
                                     const fs::path& path) {
  const std::vector<std::string>& header = table.header();
  const auto count = [&](size_t number) { return std::ranges::count(header, concat(name, "_", number)); };
  std::vector<size_t> columns;
  for (size_t number = 1; count(number) > 0; ++number) {
    if (count(number) > 1) throw InputError(path.string(), " has two columns ", name, "_", number);
    columns.push_back(std::ranges::find(header, concat(name, "_", number)) - header.begin());
  }
  return columns;
}

struct Columns {
  std::vector<size_t> confidences, correct, agrees;
};

Columns find_columns(const NumberTable& table, const fs::path& path) {
  Columns columns{numbered_columns(table, "confidence", path), numbered_columns(table, "correct", path),
                  numbered_columns(table, "agrees", path)};
  const size_t count = columns.confidences.size();
  const bool has_gap = std::ranges::count(table.header(), concat("confidence_", count + 2)) > 0;
  if (count < 2 || count > kMaxExits + 1 || has_gap) {
    throw InputError(path.string(),
                     " needs a header with the columns confidence_1, confidence_2 and so on without a gap, "
                     "up to confidence_",
                     kMaxExits + 1);
  }
  return columns;
}

bool flag(const NumberTable& line, size_t column) {
  const double value = line.at(column);
  if (value != 0 && value != 1)
    line.refuse(concat(line.header()[column], " is ", value, "; expected 0 or 1"));
  return value == 1;
}

}  // namespace

Trace Trace::read(const fs::path& path) {
  Trace trace;
  Columns columns;
  const auto add_row = [&](const NumberTable& line) {
    if (trace.rows.empty()) {
      columns = find_columns(line, path);
      trace.exits = static_cast<int>(columns.confidences.size()) - 1;
      trace.has_correct = std::ssize(columns.correct) > trace.exits;
      trace.has_agrees = std::ssize(columns.agrees) >= trace.exits;
    }
    if (line.width() > line.header().size()) line.refuse("it has more cells than the header");
    Row& row = trace.rows.emplace_back();
    for (int exit = 0; exit <= trace.exits; ++exit) {
      const double confidence = row.confidences[exit] = line.at(columns.confidences[exit]);
      if (confidence < 0 || confidence > 1)
        line.refuse(concat("a confidence is ", confidence, "; expected 0 to 1"));
      row.correct[exit] = trace.has_correct && flag(line, columns.correct[exit]);
      row.agrees[exit] = exit == trace.exits || (trace.has_agrees && flag(line, columns.agrees[exit]));
    }
  };
  NumberTable::read(path, add_row, "confidence_1");
  return trace;
}

void Trace::write(const fs::path& path) const {
  const auto line = [&](const auto& cell) {
    std::vector<std::string> cells;
    for (int exit = 0; exit <= exits; ++exit) {
      cells.push_back(cell("confidence", exit, &Row::confidences));
      if (has_correct) cells.push_back(cell("correct", exit, &Row::correct));
      if (has_agrees && exit < exits) cells.push_back(cell("agrees", exit, &Row::agrees));
    }
    return join(cells, ",") + "\n";
  };
  std::string text =
      line([](const char* name, int exit, auto /*field*/) { return concat(name, "_", exit + 1); });
  for (const Row& row : rows) {
    text += line([&](const char* /*name*/, int exit, auto field) { return number_text((row.*field)[exit]); });
  }
  write_file(path, text);
}

}  // namespace offramp
