#include "cli/console.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <iomanip>
#include <iostream>

#include "base/stopwatch.h"
#include "base/text.h"
#include "offramp/error.h"

namespace offramp::cli {
namespace {

std::atomic<int> signal_number = 0;
bool progress_is_shown = false;
bool complained = false;

std::string printable(std::string text) {
  std::replace_if(
      text.begin(), text.end(), [](unsigned char letter) { return letter < ' ' || letter == 0x7F; }, '?');
  return text;
}

}  // namespace

void catch_signals() {
  struct sigaction action{};
  action.sa_handler = [](int number) { signal_number = number; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaction(SIGHUP, &action, nullptr);  // Unless under nohup.
  // The write then fails like any other.
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
}

int caught_signal() { return signal_number; }

void show_progress(const std::string& task, int64_t done, int64_t total) {
  if (caught_signal() != 0) throw Cancelled();
  static const bool terminal = isatty(STDERR_FILENO) != 0;
  static Stopwatch since_shown;
  if (since_shown.seconds() < (terminal ? 0.2 : 10)) return;
  since_shown = {};
  const std::string line =
      printable(concat(task, ": ", done, total >= done && total > 0 ? concat(" of ", total) : ""));
  // Wrapping is off for this line, so that the next one replaces all of it.
  std::cerr << (terminal ? "\r\033[K\033[?7l" + line + "\033[?7h\r" : line + "\n");
  progress_is_shown = terminal;
}

void say(std::string line) {
  std::cerr << (progress_is_shown ? "\r\033[K" : "") + printable(std::move(line)) + "\n";
  progress_is_shown = false;
}

void warn(const std::string& message) { say("offramp: warning: " + message); }

void complain(const std::string& message) {
  complained = true;
  say("offramp: error: " + message);
}

bool has_complained() { return complained; }

std::string pace(int64_t count, const char* things, double seconds,
                 const std::map<std::string, int64_t>& exits) {
  std::vector<std::string> counts;
  counts.reserve(exits.size());
  for (const auto& [name, taken] : exits) counts.push_back(concat(name, " ", taken));
  return concat(count, " ", things, " in ", fixed(seconds, 1), " s (",
                fixed(static_cast<double>(count) / seconds, 1), " ", things, "/s); exits: ", join(counts));
}

std::string fixed(double value, int decimals) {
  return concat(std::fixed, std::setprecision(decimals), value);
}

}  // namespace offramp::cli
