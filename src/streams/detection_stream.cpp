#include <cmath>
#include <utility>

#include "base/stopwatch.h"
#include "image/reduce.h"
#include "offramp/error.h"
#include "streams/stream_method.h"

namespace offramp {

int64_t DetectStats::detector_runs() const { return exits.contains(kFullExit) ? exits.at(kFullExit) : 0; }

double DetectStats::ungated_seconds() const {
  return frames == 0 ? 0
                     : detector_seconds * static_cast<double>(frames) / static_cast<double>(detector_runs());
}

FrameResult blank_result(const Frame& frame) {
  return {.frame = frame.number,
          .time = frame.time,
          .detections = {},
          .size = frame.view.size,
          .file = frame.file};
}

void check_time(double time) {
  if (!std::isfinite(time))
    throw InputError("a frame's time is ", time, "; expected a finite number of seconds");
}

void add_left(FrameResult& result, const std::vector<int>& tracks) {
  result.left.append_range(tracks);
  std::ranges::sort(result.left);
}

std::optional<Frame> HeldSource::next(FrameSource& recording) try {
  std::optional<Frame> frame = ended_ ? std::nullopt : recording.next();
  ended_ = !frame;
  if (!frame) return std::nullopt;
  frame->view.check();
  check_time(frame->time);
  // A frame that owns nothing may lie in a buffer that the source fills again.
  if (!frame->owner) static_cast<Picture&>(*frame) = reduced(frame->view, frame->view.size);
  return frame;
} catch (...) {
  failure_ = std::current_exception();
  ended_ = true;
  return std::nullopt;
}

void HeldSource::rethrow_failure() {
  if (failure_) std::rethrow_exception(std::exchange(failure_, {}));
}

std::optional<DetectedFrame> DetectionStream::Method::next(FrameSource& recording,
                                                           const ReadOptions& /*options*/,
                                                           DetectStats& stats) {
  std::optional<Frame> frame = recording.next();
  if (!frame) return std::nullopt;
  const Stopwatch clock;
  FrameResult result = blank_result(*frame);
  process(frame->view, result, stats);
  stats.seconds += clock.seconds();
  return DetectedFrame{std::move(*frame), std::move(result)};
}

DetectionStream::DetectionStream(std::unique_ptr<Method> method) : method_(std::move(method)) {}
DetectionStream::DetectionStream(DetectionStream&&) noexcept = default;
DetectionStream& DetectionStream::operator=(DetectionStream&&) noexcept = default;
DetectionStream::~DetectionStream() = default;

void DetectionStream::count(const FrameResult& result, double seconds) {
  next_number_ = result.frame + 1;
  next_time_ = result.time + 1 / kDefaultFps;
  ++stats_.frames;
  ++stats_.exits[result.exit];
  stats_.seconds += seconds;
  stats_.detector_work += result.share.value_or(result.exit == kFullExit ? 1 : 0);
}

FrameResult DetectionStream::process(const FrameView& frame, FrameResult result) {
  const Stopwatch clock;
  result.size = frame.size;
  method_->process(frame, result, stats_);
  count(result, clock.seconds());
  return result;
}

std::optional<FrameResult> DetectionStream::answer_in_turn(const Frame& frame, const Turn& turn,
                                                           double notice) {
  const Stopwatch clock;
  FrameResult result = blank_result(frame);
  if (!method_->process_in_turn(frame.view, result, stats_, turn, notice)) return std::nullopt;
  count(result, clock.seconds());
  return result;
}

std::vector<int> DetectionStream::finish() { return method_->finish(); }

void DetectionStream::forget_scene() { method_->forget_scene(); }

FrameResult DetectionStream::operator()(const FrameView& frame, std::optional<double> time) {
  return process(frame,
                 {.frame = next_number_, .time = time.value_or(next_time_), .detections = {}, .size = {}});
}

FrameResult DetectionStream::operator()(const Frame& frame) {
  return process(frame.view, blank_result(frame));
}

std::optional<DetectedFrame> DetectionStream::next(FrameSource& recording, const ReadOptions& options) {
  std::optional<DetectedFrame> detected = method_->next(recording, options, stats_);
  if (detected) count(detected->result, 0);
  return detected;
}

void DetectionStream::run(FrameSource& source, const std::function<void(const FrameResult&)>& receive) {
  reset();
  while (const std::optional<DetectedFrame> detected = next(source, {.pictures = false}))
    receive(detected->result);
}

void DetectionStream::reset() {
  method_->reset();
  next_number_ = 0;
  next_time_ = 0;
}

}  // namespace offramp
