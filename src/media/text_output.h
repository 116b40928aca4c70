#pragma once

#include <optional>
#include <string>

#include "base/files.h"

namespace offramp {

/// Lines for a file, or for standard output when the path is "-". If a write fails, the whole lines
/// before it are kept under a temporary name, which the error gives.
class TextOutput {
 public:
  explicit TextOutput(const fs::path& path);
  void write(std::string_view lines);
  void finish();

 private:
  std::optional<AtomicFile> file_;
  bool has_lines_ = false;
};

/// A quoted CSV field that a spreadsheet will not take for a formula.
std::string csv_text(const std::string& text);

/// The nearest number with this many decimals, so that it prints short.
double rounded(double value, int decimals);

}  // namespace offramp
