#include "base/stopwatch.h"
#include "base/threads.h"
#include "streams/stream_method.h"

namespace offramp {

StreamDetector::StreamDetector(const Model& model, const DetectOptions& options, bool faint)
    : model((model.detector(), model)),
      filter(model, options),
      settings{options.size, faint ? filter.least_useful_score() : filter.least_reported_score(),
               options.threads} {
  if (options.size != 0) check_input_size(options.size);
  resolve_threads(options.threads);
  model.detector().prepare(settings);
}

std::vector<Detection> StreamDetector::operator()(const FrameView& frame, DetectStats& stats) {
  const Stopwatch clock;
  std::vector<Detection> boxes = model.detector().detect(frame, {}, settings);
  stats.detector_seconds += clock.seconds();
  return filter(std::move(boxes), frame.size, settings.min_score);
}

}  // namespace offramp
