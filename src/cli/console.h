#pragma once

#include <map>
#include <string>
#include <vector>

// Standard error, and Ctrl-C.
namespace offramp::cli {

/// Makes SIGINT, SIGTERM and SIGHUP cancel at the next progress report. A second signal ends the process at
/// once.
void catch_signals();
/// The signal that was caught, or 0.
int caught_signal();

/// Rewrites one line on a terminal; elsewhere, prints a line now and then. Throws `Cancelled` after a signal.
void show_progress(const std::string& task, int64_t done, int64_t total);

/// Prints one line. Control characters, which a file name may hold, are shown as `?`.
void say(std::string line);
void warn(const std::string& message);
void complain(const std::string& message);
/// Whether `complain` was called.
bool has_complained();

std::string fixed(double value, int decimals);
/// The closing summary of a run.
std::string pace(int64_t count, const char* things, double seconds,
                 const std::map<std::string, int64_t>& exits);

}  // namespace offramp::cli
