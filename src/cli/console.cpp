#include "cli/console.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <iomanip>
#include <iostream>

#include "base/stopwatch.h"
#include "offramp/error.h"

namespace offramp::cli {
namespace {

std::atomic<int> signal_number = 0;
bool progress_is_shown = false;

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
  std::signal(SIGXFSZ, SIG_IGN);  // The write then fails like any other.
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

void complain(const std::string& message) { say("offramp: error: " + message); }

std::string fixed(double value, int decimals) {
  return concat(std::fixed, std::setprecision(decimals), value);
}

}  // namespace offramp::cli
