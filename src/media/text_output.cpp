#include "media/text_output.h"

#include <cmath>
#include <cstdio>
#include <iomanip>

#include "offramp/error.h"

namespace offramp {

TextOutput::TextOutput(const fs::path& path) {
  if (path != "-") file_.emplace(path);
}

void TextOutput::write(std::string_view lines) {
  if (!file_) {
    if (std::fwrite(lines.data(), 1, lines.size(), stdout) != lines.size() || std::fflush(stdout) != 0) {
      throw WriteError("cannot write to standard output: ", system_error_text());
    }
    return;
  }
  try {
    file_->write(lines);
    has_lines_ = has_lines_ || !lines.empty();
  } catch (const WriteError& error) {
    if (!has_lines_) throw;
    file_->keep();
    throw WriteError(error.what(), "; the results so far are in ", file_->temporary_path().string());
  }
}

void TextOutput::finish() {
  if (file_) file_->commit();
}

std::string csv_text(const std::string& text) {
  const size_t start = text.find_first_not_of(' ');
  const bool formula =
      start != std::string::npos && std::string_view("=+-@\t\r\n").find(text[start]) != std::string::npos;
  return concat(std::quoted(formula ? "'" + text : text, '"', '"'));
}

double rounded(double value, int decimals) {
  const double scale = std::pow(10.0, decimals);
  return std::round(value * scale) / scale + 0.0;  // Adding zero turns -0 into 0.
}

}  // namespace offramp
