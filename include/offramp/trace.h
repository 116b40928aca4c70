#pragma once

#include <filesystem>

#include "offramp/exit_policy.h"
#include "offramp/progress.h"

namespace offramp {

/// What every exit and the last layer said about a set of inputs.
struct Trace {
  /// Each array has the exits in order and then the last layer.
  struct Row {
    std::array<double, kMaxExits + 1> confidences{};
    std::array<bool, kMaxExits + 1> correct{};
    std::array<bool, kMaxExits + 1> agrees{};  ///< With the last layer.
  };

  int exits = 1;
  bool has_correct = false;
  bool has_agrees = false;
  std::vector<Row> rows;

  /// CSV with the columns confidence_1, confidence_2, ..., and optionally correct_N and agrees_N.
  static Trace read(const std::filesystem::path& path);
  void write(const std::filesystem::path& path) const;
};

struct ReplayOptions {
  int64_t rounds = 100000;
  uint64_t seed = 0;
  bool in_order = false;     ///< Go through the rows in turn, instead of drawing them with replacement.
  bool keep_rounds = false;  ///< Fill `ReplayResult::history`.
  Progress progress = ignore_progress;
  int batch = 1;  ///< So many inputs are planned before the feedback of any of them comes.
};

struct ReplayRound {
  double threshold;  ///< Of the first exit.
  double regret;     ///< The shortfall of its thresholds' mean reward over the trace.
  int exit;          ///< Where it stopped; the last layer counts as one past the exits.
  bool correct, agrees;
};

struct ReplayResult {
  double regret = 0;  ///< Against the best fixed arms; 0 for a policy without an overhead.
  std::vector<double> best_thresholds;
  double best_reward = 0;
  double mean_reward = 0;
  double exit_rate = 0;
  std::optional<double> accuracy, agreement;  ///< If the trace has what they need.
  std::vector<ReplayRound> history;
};

/// Plays a policy on a trace, which shows it only what a real run would. The policy goes on from where it
/// is, so a second call with another trace is a change of context.
ReplayResult replay(ExitPolicy& policy, const Trace& trace, const ReplayOptions& options = {});

}  // namespace offramp
