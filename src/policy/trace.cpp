#include "offramp/trace.h"

#include <algorithm>

#include "base/files.h"
#include "base/number_table.h"
#include "base/text.h"
#include "offramp/error.h"

namespace offramp {
namespace {

/// The columns `name`_1, `name`_2, ..., as far as they go.
std::vector<size_t> numbered_columns(const NumberTable& table, const std::string& name) {
  std::vector<size_t> columns;
  while (true) {
    const std::string wanted = concat(name, "_", columns.size() + 1);
    const auto is_wanted = [&](std::string word) {
      std::replace(word.begin(), word.end(), ' ', '_');
      return word == wanted;
    };
    const auto found = std::find_if(table.header.begin(), table.header.end(), is_wanted);
    if (found == table.header.end()) return columns;
    if (std::any_of(found + 1, table.header.end(), is_wanted))
      throw InputError(table.origin, " has two columns ", wanted);
    columns.push_back(found - table.header.begin());
  }
}

}  // namespace

Trace Trace::read(const fs::path& path) {
  const NumberTable table = NumberTable::read(path);
  const std::vector<size_t> confidences = numbered_columns(table, "confidence");
  const std::vector<size_t> correct = numbered_columns(table, "correct");
  const std::vector<size_t> agrees = numbered_columns(table, "agrees");
  if (confidences.size() < 2 || confidences.size() > kMaxExits + 1) {
    throw InputError(table.origin,
                     " needs a header with the columns confidence_1 and confidence_2, up to confidence_",
                     kMaxExits + 1);
  }
  Trace trace{.exits = static_cast<int>(confidences.size()) - 1,
              .has_correct = correct.size() >= confidences.size(),
              .has_agrees = agrees.size() + 1 >= confidences.size(),
              .rows = {}};
  for (const NumberTable::Row& line : table.rows) {
    if (line.values.size() > table.header.size()) table.refuse(line, "it has more cells than the header");
    const auto flag = [&](size_t column) {
      const double value = table.at(line, column);
      if (value != 0 && value != 1)
        table.refuse(line, concat(table.header[column], " is ", value, "; expected 0 or 1"));
      return value == 1;
    };
    Row& row = trace.rows.emplace_back();
    for (int exit = 0; exit <= trace.exits; ++exit) {
      const double confidence = row.confidences[exit] = table.at(line, confidences[exit]);
      if (confidence < 0 || confidence > 1)
        table.refuse(line, concat("a confidence is ", confidence, "; expected 0 to 1"));
      row.correct[exit] = trace.has_correct && flag(correct[exit]);
      row.agrees[exit] = exit == trace.exits || (trace.has_agrees && flag(agrees[exit]));
    }
  }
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
