#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "offramp/progress.h"

namespace offramp {

/// Lines for a file, or for standard output when the path is "-". If a write fails, the whole lines
/// before it are kept under a temporary name, which the error gives.
class TextOutput {
 public:
  explicit TextOutput(const fs::path& path);
  void write(std::string_view lines);
  void finish();
  /// Instead of `finish`: keeps the lines so far under their temporary name, and returns it, if any.
  fs::path set_aside();

 private:
  std::optional<AtomicFile> file_;
  bool has_lines_ = false;
};

/// Runs `work`, and keeps its results however it ends. If it gets to its end or `progress` cancels it, they
/// get their final names through `finish`. After a failure they are `set_aside`, and `warn` says where.
void run_keeping_results(const std::function<void(const Progress&)>& work,
                         const std::function<void()>& finish,
                         const std::function<std::vector<fs::path>()>& set_aside, const Progress& progress,
                         const Warn& warn);

/// A quoted CSV field that a spreadsheet will not take for a formula.
std::string csv_text(const std::string& text);

/// The nearest number with this many decimals, so that it prints short.
double rounded(double value, int decimals);

}  // namespace offramp
