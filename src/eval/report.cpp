#include <cmath>
#include <iomanip>

#include "base/json.h"
#include "base/text.h"
#include "media/text_output.h"
#include "offramp/compare.h"

namespace offramp {
namespace {

OrderedJson to_json(const Trial& trial, const Comparison& comparison) {
  return {
      {"method", trial.method},
      {"setting", trial.setting},
      {"agreement", rounded(trial.agreement, 4)},
      {"worst_agreement", rounded(trial.worst_agreement, 4)},
      {"frames_per_run", rounded(static_cast<double>(comparison.frames) / trial.detector_work, 2)},
      {"seconds", comparison.timed ? OrderedJson(rounded(trial.seconds, 3)) : OrderedJson()},
      {"speed_up", rounded(trial.speed_up, 2)},
      {"rerun_seconds", trial.rerun_seconds ? OrderedJson(rounded(*trial.rerun_seconds, 3)) : OrderedJson()}};
}

using Row = std::vector<std::string>;

/// The column names, and then a row for each trial.
std::vector<Row> rows_of(const Comparison& comparison) {
  std::vector<Row> rows(1);
  for (const Trial& trial : comparison.trials) {
    rows.emplace_back();
    const OrderedJson fields = to_json(trial, comparison);
    for (const auto& [name, value] : fields.items()) {
      if (rows.size() == 2) rows[0].push_back(name);
      rows.back().push_back(value.is_number() ? number_text(value)
                            : value.is_null() ? ""
                                              : value.get<std::string>());
    }
  }
  return rows;
}

std::string csv(const Comparison& comparison) {
  std::string text;
  for (const Row& row : rows_of(comparison)) text += join(row, ",") + "\n";
  return text;
}

std::string json_lines(const Comparison& comparison) {
  std::string text;
  for (const Trial& trial : comparison.trials) text += dump_json(to_json(trial, comparison)) + "\n";
  return text;
}

std::function<std::string(const Comparison&)> format_of(const fs::path& path) {
  const std::string extension = extension_of(path);
  if (extension == ".svg") return &Comparison::svg;
  if (extension == ".csv") return csv;
  if (extension == ".jsonl") return json_lines;
  throw InputError("cannot tell the format of ", path.string(), "; end its name in .svg, .csv or .jsonl");
}

}  // namespace

std::string Comparison::table() const {
  const std::vector<Row> rows = rows_of(*this);
  const bool reran =
      std::ranges::any_of(trials, [](const Trial& trial) { return trial.rerun_seconds.has_value(); });
  std::string text;
  for (const Row& row : rows) {
    std::string line;
    for (size_t column = 0; column + (reran ? 0 : 1) < row.size(); ++column) {
      line += concat(std::left, std::setw(column == 0 ? 16 : static_cast<int>(rows[0][column].size()) + 2),
                     row[column]);
    }
    text += concat(trim(line), "\n");
  }
  text +=
      timed
          ? concat("Detecting all ", frames, " frames takes ", number_text(rounded(every_frame_seconds, 1)),
                   " s.\n")
          : "Without the model that made the answers, nothing is timed: speed is counted in detector runs.\n";
  if (lead)
    text += concat("At equal agreement, auto is ", number_text(rounded(*lead, 2)),
                   " times as fast as the best baseline.\n");
  return text;
}

void Comparison::check_output(const fs::path& path) {
  format_of(path);
  const AtomicFile trial(path);
}

void Comparison::save(const fs::path& path) const { write_file(path, format_of(path)(*this)); }

}  // namespace offramp
