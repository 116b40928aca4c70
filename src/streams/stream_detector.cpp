#include "base/stopwatch.h"
#include "base/threads.h"
#include "offramp/error.h"
#include "streams/stream_method.h"

namespace offramp {

StreamDetector::StreamDetector(const Model& model, const DetectOptions& options, bool faint)
    : model((model.detector(), model)),
      filter(model, options),
      settings{options.size, faint ? filter.least_useful_score() : filter.least_reported_score(),
               options.threads} {
  if (options.size != 0) check_input_size(options.size);
  resolve_threads(options.threads);
  constexpr double kLongestLookahead = 60;  // Seconds.
  checked("the look-ahead", options.lookahead, 0, kLongestLookahead);
  TemporalExitController(options.entropy_threshold, options.max_age)
      .reset();  // Checks them for every method.
  model.detector().prepare(settings);
}

std::vector<Detection> StreamDetector::operator()(const FrameView& frame, DetectStats& stats,
                                                  std::span<const Box> regions) {
  const Stopwatch clock;
  std::vector<Detection> boxes = model.detector().detect(frame, regions, settings);
  if (regions.empty()) {
    const double seconds = clock.seconds();
    // The first run also prepares the model, so it counts as no longer than the second.
    if (++whole_runs == 1) first_seconds = seconds;
    stats.detector_seconds += seconds - (whole_runs == 2 ? std::max(first_seconds - seconds, 0.0) : 0);
  }
  return filter(std::move(boxes), frame.size, settings.min_score);
}

}  // namespace offramp
