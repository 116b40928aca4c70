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
    const fs::path partial = set_aside();
    if (partial.empty()) throw;
    throw WriteError(error.what(), "; the results so far are in ", partial.string());
  }
}

void TextOutput::finish() {
  if (file_) file_->commit();
}

fs::path TextOutput::set_aside() {
  fs::path partial = file_ && has_lines_ ? file_->keep() : fs::path();
  file_.reset();
  return partial;
}

void run_keeping_results(const std::function<void(const Progress&)>& work,
                         const std::function<void()>& finish,
                         const std::function<std::vector<fs::path>()>& set_aside, const Progress& progress,
                         const Warn& warn) {
  bool cancelled = false;
  try {
    work([&](const std::string& task, int64_t done, int64_t total) {
      cancelled = true;  // Unless the call returns.
      progress(task, done, total);
      cancelled = false;
    });
  } catch (...) {
    if (cancelled) {
      finish();
      throw;
    }
    for (const fs::path& partial : set_aside()) {
      if (!partial.empty()) warn("the results so far are in " + partial.string());
    }
    throw;
  }
  finish();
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
