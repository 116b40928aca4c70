#include <cmath>
#include <iomanip>
#include <iostream>

#include "base/files.h"
#include "base/json.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "offramp/activation_maps.h"

namespace offramp::cli {
namespace {

void summarise(const DetectStats& stats, GateMode gate, double seconds) {
  if (stats.frames == 0) return;
  say(pace(stats.frames, "frames", seconds, stats.exits));
  if (stats.detector_runs() == stats.frames || stats.detector_runs() == 0) return;
  if (stats.estimated_agreement) {
    say(concat("Estimated agreement with detecting every frame: ", fixed(*stats.estimated_agreement, 3), " (",
               stats.audits, " audits)."));
  } else if (gate == GateMode::automatic) {
    say("There is no estimate of the agreement, since nothing was found.");
  }
  const double ungated = seconds - stats.seconds + stats.ungated_seconds();
  say(concat("Detecting every frame would take about ", fixed(ungated, 1), " s, judging by the ",
             stats.detector_runs(), " whole runs: ", fixed(std::abs(ungated - seconds), 1),
             ungated >= seconds ? " s saved (" : " s lost (", fixed(ungated / seconds, 2), "x)."));
}

/// A signal is how watching usually ends, and so is no failure.
int watch(const VideoDetector& detector, const DetectJob& job) {
  std::vector<CameraStats> cameras;
  const Stopwatch clock;
  int status = 0;
  try {
    watch_cameras(detector.model(), detector.options(), job, cameras);
  } catch (const Cancelled&) {
    if (std::ranges::none_of(job.sources, [](const fs::path& source) { return is_live(source); }))
      status = 128 + caught_signal();
  }
  for (const CameraStats& camera : cameras) {
    if (camera.detection.frames == 0) continue;
    say(concat(camera.source, ": ",
               pace(camera.detection.frames, "frames", clock.seconds(), camera.detection.exits), "; ",
               camera.dropped, " dropped, ", camera.reconnections, " reconnections, lag at most ",
               fixed(camera.worst_lag, 2), " s"));
  }
  return has_complained() ? 1 : status;
}

}  // namespace

int detect(DetectArguments arguments) {
  arguments.options.gate = parse_gate_mode(arguments.gate);
  parse_min_scores(arguments.min_scores, arguments.options);
  arguments.options.threads = arguments.model.threads;
  arguments.job.progress = show_progress;
  arguments.job.warn = warn;
  arguments.job.unreadable = complain;
  if (!arguments.mask.empty()) arguments.options.mask = read_picture(arguments.mask);
  VideoDetector detector(
      arguments.model.open(arguments.options.gate == GateMode::automatic ? arguments.options.agreement : 0),
      arguments.options);
  if (!arguments.job.metrics.empty()) arguments.job.token = read_token(arguments.token_file);
  if (needs_watching(arguments.job)) return watch(detector, arguments.job);
  const Stopwatch clock;
  try {
    detect_files(detector, arguments.job);
  } catch (const Cancelled&) {
    summarise(detector.stats(), arguments.options.gate, clock.seconds());
    throw;
  }
  summarise(detector.stats(), arguments.options.gate, clock.seconds());
  return has_complained() ? 1 : 0;
}

int compare(CompareArguments arguments) {
  parse_min_scores(arguments.min_scores, arguments.options.detect);
  arguments.options.detect.threads = arguments.model.threads;
  arguments.options.progress = show_progress;
  arguments.options.warn = warn;
  if (!arguments.mask.empty()) arguments.options.detect.mask = read_picture(arguments.mask);
  for (const fs::path& output : arguments.outputs) Comparison::check_output(output);
  if (arguments.model.name.empty() && arguments.options.answers.empty())
    arguments.model.name = kDefaultDetector;
  const Comparison comparison =
      arguments.model.name.empty()
          ? offramp::compare(arguments.videos, arguments.options)
          : offramp::compare(arguments.model.open(), arguments.videos, arguments.options);
  say(concat("Compared ", comparison.trials.size(), " settings on ", comparison.frames, " frames."));
  std::cout << comparison.table();
  for (const fs::path& output : arguments.outputs) comparison.save(output);
  return 0;
}

int explain(const ExplainArguments& arguments) {
  const Frame current = read_frame(arguments.source, arguments.frame, show_progress);
  const Frame reference = read_frame(arguments.source, arguments.reference, show_progress);
  for (const ActivationMap& map : activation_maps(arguments.model.open(), current.view, reference.view,
                                                  arguments.size, arguments.model.threads)) {
    make_folder(arguments.output);
    const fs::path file = arguments.output / (map.exit + ".png");
    write_png(file, map.picture.view);
    std::cout << dump_json(OrderedJson{{"exit", map.exit}, {"changed", map.changed}, {"file", file.string()}})
              << "\n";
  }
  return 0;
}

int train_gate(TrainGateArguments arguments) {
  arguments.options.labels = parse_label_source(arguments.labels);
  DetectOptions scores;
  parse_min_scores(arguments.min_scores, scores);
  arguments.options.min_score = scores.min_score;
  arguments.options.class_min_scores = scores.class_min_scores;
  arguments.options.threads = arguments.model.threads;
  arguments.options.progress = show_progress;
  arguments.options.warn = warn;
  const GateReport report =
      offramp::train_gate(arguments.model.open(), arguments.videos, arguments.output, arguments.options);
  say("Trained on " + join(report.trained_on));
  say("Held out " + join(report.held_out));
  if (!report.scores.empty()) say("exit   split  pairs  accuracy  precision  recall  F1");
  for (const ExitScore& score : report.scores) {
    say(concat(std::left, std::setw(7), score.exit, std::setw(7), score.split, std::setw(7), score.pairs,
               std::setw(10), fixed(score.accuracy, 3), std::setw(11), fixed(score.precision, 3),
               std::setw(8), fixed(score.recall, 3), fixed(score.f1, 3)));
  }
  for (const auto& [scene, before, after] : report.gate_scores) {
    say(concat("teem0 on ", scene, ": agreement ", fixed(after.agreement, 3), " at ",
               fixed(after.frames_per_run, 1), " frames a run; before, ", fixed(before.agreement, 3), " at ",
               fixed(before.frames_per_run, 1)));
  }
  say(concat("Use it with --model ", arguments.output.string(),
             report.gate_scores.empty() ? " --gate teem" : ""));
  return 0;
}

}  // namespace offramp::cli
