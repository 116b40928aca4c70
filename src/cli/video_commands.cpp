#include <cmath>
#include <iomanip>

#include "base/stopwatch.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "offramp/error.h"

namespace offramp::cli {
namespace {

void summarise(const DetectStats& stats, double seconds) {
  if (stats.frames == 0) return;
  std::vector<std::string> exits;
  for (const auto& [name, count] : stats.exits) exits.push_back(concat(name, " ", count));
  say(concat(stats.frames, " frames in ", fixed(seconds, 1), " s (",
             fixed(static_cast<double>(stats.frames) / seconds, 1), " frames/s); exits: ", join(exits)));
  if (stats.detector_runs() == stats.frames) return;
  const double ungated = seconds - stats.seconds + stats.ungated_seconds();
  say(concat("Detecting every frame would take about ", fixed(ungated, 1), " s, judging by the ",
             stats.detector_runs(), " whole runs: ", fixed(std::abs(ungated - seconds), 1),
             ungated >= seconds ? " s saved (" : " s lost (", fixed(ungated / seconds, 2), "x)."));
}

}  // namespace

int detect(DetectArguments arguments) {
  arguments.options.gate = parse_gate_mode(arguments.gate);
  arguments.options.threads = arguments.model.threads;
  arguments.job.progress = show_progress;
  arguments.job.warn = warn;
  VideoDetector detector(arguments.model.load(), arguments.options);
  const Stopwatch clock;
  std::vector<std::string> errors;
  try {
    errors = detect_files(detector, arguments.job);
  } catch (const Cancelled&) {
    summarise(detector.stats(), clock.seconds());
    throw;
  }
  summarise(detector.stats(), clock.seconds());
  for (const std::string& error : errors) complain(error);
  return errors.empty() ? 0 : 1;
}

int train_gate(TrainGateArguments arguments) {
  arguments.options.labels = parse_label_source(arguments.labels);
  arguments.options.threads = arguments.model.threads;
  arguments.options.progress = show_progress;
  arguments.options.warn = warn;
  const GateReport report =
      offramp::train_gate(arguments.model.load(), arguments.videos, arguments.output, arguments.options);
  say("Trained on " + join(report.trained_on));
  say("Held out " + join(report.held_out));
  say("exit   split  pairs  accuracy  precision  recall  F1");
  for (const ExitScore& score : report.scores) {
    say(concat(std::left, std::setw(7), score.exit, std::setw(7), score.split, std::setw(7), score.pairs,
               std::setw(10), fixed(score.accuracy, 3), std::setw(11), fixed(score.precision, 3),
               std::setw(8), fixed(score.recall, 3), fixed(score.f1, 3)));
  }
  say(concat("Use it with --model ", arguments.output.string(), " --gate teem"));
  return 0;
}

}  // namespace offramp::cli
