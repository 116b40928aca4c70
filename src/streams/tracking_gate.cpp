#include <utility>

#include "base/stopwatch.h"
#include "gate/scheduler.h"
#include "gate/stored_tiny_teem.h"
#include "offramp/error.h"
#include "streams/held_frames.h"

namespace offramp {
namespace {

/// The gate may spend only what the precision leaves of the budget. A value out of range goes on to be
/// refused.
double agreement_left(const Model& model, double agreement) {
  if (agreement < 0.5 || agreement > 1) return agreement;
  return std::min(1.0, agreement + (1 - model.precision_agreement().value_or(1)));
}

class TrackingGate : public DetectionStream::Method {
 public:
  TrackingGate(const Model& model, const DetectOptions& options)
      : detector_(model, options, true),
        lookahead_(options.lookahead),
        options_{tiny_teem_of(model.info()), agreement_left(model, options.agreement),
                 options.entropy_threshold, options.max_age, detector_.filter.mask()},
        scheduler_(options_) {}

  void process(const FrameView& frame, FrameResult& result, DetectStats& stats) override {
    process_in_turn(frame, result, stats, at_once, 0);
  }

  bool process_in_turn(const FrameView& frame, FrameResult& result, DetectStats& stats,
                       const DetectionStream::Turn& turn, double notice) override {
    check_idle();
    if (!held_.empty()) throw InputError("the stream is part-way through a recording; reset it first");
    check_time(result.time);
    scheduler_.push(SmallFrame(frame), result.time,
                    detector([&](int64_t) { return DetectorInput{frame, frame.size}; }, turn, stats, notice));
    // Frames whose detector threw may come before this one.
    std::optional<DetectorScheduler::Result> last;
    while (std::optional<DetectorScheduler::Result> ready = scheduler_.pop()) last = std::move(ready);
    if (last->exit == Exit::dropped) return false;
    complete(result, std::move(*last), stats);
    return true;
  }

  std::optional<DetectedFrame> next(FrameSource& recording, const ReadOptions& options,
                                    DetectStats& stats) override {
    check_idle();
    const DetectionStream::Turn turn = [&](double staleness, const std::function<void()>& run) {
      options.pause();
      return at_once(staleness, run);
    };
    const DetectorScheduler::Detector on_held =
        detector([&](int64_t index) { return held_.input(index); }, turn, stats, 0);
    std::optional<DetectorScheduler::Result> ready;
    while (!(ready = scheduler_.pop())) {
      if (held_.empty() && !held_.has_more()) {
        held_.rethrow_failure();
        return std::nullopt;
      }
      advance(recording, on_held, options, stats);
    }
    DetectedFrame detected = held_.take();
    complete(detected.result, std::move(*ready), stats);
    if (held_.empty() && !held_.has_more()) add_left(detected.result, scheduler_.take_left());
    return detected;
  }

  void forget_scene() override {
    check_idle();
    scheduler_.end_scene();
  }

  std::vector<int> finish() override {
    forget_scene();
    return scheduler_.take_left();
  }

  void reset() override {
    check_idle();
    if (std::exchange(has_shown_, false)) {
      earlier_agreement_ += scheduler_.audit().estimated_agreement() * frames_;
      earlier_frames_ += frames_;
    }
    frames_ = 0;
    scheduler_ = DetectorScheduler(options_);
    held_ = {};
  }

 private:
  using Exit = DetectorScheduler::Exit;

  static bool at_once(double /*staleness*/, const std::function<void()>& run) {
    run();
    return true;
  }

  void check_idle() const {
    if (detecting_) throw InputError("a gate's detector cannot use or reset that gate");
  }

  void advance(FrameSource& recording, const DetectorScheduler::Detector& detector,
               const ReadOptions& options, DetectStats& stats) {
    const Frame* const frame =
        scheduler_.is_interrupted() ? nullptr : held_.read(recording, scheduler_.next_frame());
    const Stopwatch clock;
    if (scheduler_.is_interrupted()) scheduler_.resume(detector);
    if (frame != nullptr)
      scheduler_.push(SmallFrame(frame->view), frame->time, detector,
                      {lookahead_, lookahead_ > 0 ? most_held(frame->view) : 0});
    if (!held_.has_more()) scheduler_.finish(detector);
    const int64_t newest = scheduler_.next_frame() - 1;
    if (frame != nullptr && lookahead_ > 0 && newest > 0) {
      if (const std::optional<RegionGrid> grid = detector.grid(newest))
        held_.reduce_newest(*grid, options.pictures);
    }
    stats.seconds += clock.seconds();
  }

  DetectorScheduler::Detector detector(const std::function<DetectorInput(int64_t)>& input_of,
                                       const DetectionStream::Turn& turn, DetectStats& stats, double notice) {
    return {[this, input_of, &turn, &stats](int64_t frame, std::span<const Box> regions, double staleness) {
              std::optional<std::vector<Finding>> found;
              turn(staleness, [&] { found = detect(input_of(frame), regions, stats); });
              return found;
            },
            [this, input_of](int64_t frame) {
              return detector_.model.detector().region_grid(input_of(frame).size, detector_.settings);
            },
            notice};
  }

  std::vector<Finding> detect(const DetectorInput& input, std::span<const Box> regions,
                              DetectStats& stats) try {
    const float across = static_cast<float>(input.size.width) / static_cast<float>(input.view.size.width),
                down = static_cast<float>(input.size.height) / static_cast<float>(input.view.size.height);
    std::vector<Box> parts(regions.begin(), regions.end());
    for (Box& part : parts) part = part.scaled(1 / across, 1 / down);
    detecting_ = true;
    std::vector<Finding> findings;
    for (Detection& found : detector_(input.view, stats, parts)) {
      found.box = found.box.scaled(across, down);
      if (const float strength = detector_.filter.strength(found); strength >= kFaintScore)
        findings.push_back({std::move(found), strength});
    }
    detecting_ = false;
    std::ranges::stable_sort(findings, std::greater(), &Finding::strength);
    return findings;
  } catch (...) {
    detecting_ = false;
    throw;
  }

  void complete(FrameResult& result, DetectorScheduler::Result ready, DetectStats& stats) {
    const bool is_whole = ready.exit == Exit::whole || ready.exit == Exit::audited;
    if (!is_whole)
      result.exit = ready.exit == Exit::regions    ? kRegionExit
                    : ready.exit == Exit::deferred ? "deferred"
                                                   : TinyTeem::kName;
    if (ready.share != (is_whole ? 1 : 0)) result.share = ready.share;
    result.detections = detector_.filter(std::move(ready.detections), result.size, 0);
    result.entered = std::move(ready.entered);
    result.left = std::move(ready.left);
    stats.audits += ready.exit == Exit::audited ? 1 : 0;
    has_shown_ = has_shown_ || !result.detections.empty();
    ++frames_;
    if (!has_shown_) return;
    stats.estimated_agreement = (earlier_agreement_ + scheduler_.audit().estimated_agreement() * frames_) /
                                (earlier_frames_ + frames_);
  }

  StreamDetector detector_;
  double lookahead_;
  SchedulerOptions options_;
  DetectorScheduler scheduler_;
  bool detecting_ = false, has_shown_ = false;
  double frames_ = 0, earlier_frames_ = 0, earlier_agreement_ = 0;
  HeldFrames held_;
};

}  // namespace

std::unique_ptr<DetectionStream::Method> tracking_gate(const Model& model, const DetectOptions& options) {
  return std::make_unique<TrackingGate>(model, options);
}

}  // namespace offramp
