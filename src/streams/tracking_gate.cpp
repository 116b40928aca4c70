#include <set>
#include <utility>

#include "gate/scheduler.h"
#include "gate/stored_tiny_teem.h"
#include "offramp/error.h"
#include "streams/stream_method.h"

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
        fresh_(ErrorPredictor(tiny_teem_of(model.info()), detector_.filter.gate_min_score(),
                              detector_.filter.mask()),
               TemporalExitController(options.entropy_threshold, options.max_age),
               agreement_left(model, options.agreement)),
        scheduler_(fresh_) {}

  void process(const FrameView& frame, FrameResult& result, DetectStats& stats) override {
    const auto at_once = [](double /*staleness*/, const std::function<void()>& run) {
      run();
      return true;
    };
    process_in_turn(frame, result, stats, at_once, 0);
  }

  void forget_scene() override { scheduler_.forget_scene(); }

  bool process_in_turn(const FrameView& frame, FrameResult& result, DetectStats& stats,
                       const DetectionStream::Turn& turn, double notice) override {
    using Outcome = DetectorScheduler::Outcome;
    check_idle();
    const auto detect_in_turn = [&](double staleness) {
      std::optional<std::vector<Detection>> found;
      turn(staleness, [&] { found = detect(frame, stats); });
      return found;
    };
    const Outcome outcome = scheduler_.step(SmallFrame(frame), result.time, detect_in_turn, notice);
    if (outcome == Outcome::dropped) return false;
    if (outcome == Outcome::skipped) result.exit = TinyTeem::kName;
    if (outcome == Outcome::deferred) result.exit = "deferred";
    stats.audits += outcome == Outcome::audited ? 1 : 0;

    DetectionFilter& filter = detector_.filter;
    result.detections = filter(filter.from_gate_scores(scheduler_.predictor().shown()), frame.size, 0);
    note_comings_and_goings(result);
    ++frames_;
    stats.estimated_agreement = (earlier_agreement_ + scheduler_.audit().estimated_agreement() * frames_) /
                                (earlier_frames_ + frames_);
    return true;
  }

  void reset() override {
    check_idle();
    earlier_agreement_ += scheduler_.audit().estimated_agreement() * frames_;
    earlier_frames_ += std::exchange(frames_, 0);
    scheduler_ = fresh_;
    present_.clear();
  }

 private:
  void check_idle() const {
    if (detecting_) throw InputError("a gate's detector cannot use or reset that gate");
  }

  std::vector<Detection> detect(const FrameView& frame, DetectStats& stats) try {
    detecting_ = true;
    std::vector<Detection> found = detector_(frame, stats);
    detecting_ = false;
    return detector_.filter.to_gate_scores(std::move(found));
  } catch (...) {
    detecting_ = false;
    throw;
  }

  void note_comings_and_goings(FrameResult& result) {
    std::set<int> alive;
    for (const Track& track : scheduler_.predictor().tracker().tracks()) alive.insert(track.id);
    std::ranges::set_difference(present_, alive, std::back_inserter(result.left));
    for (const int id : result.left) present_.erase(id);
    for (const Detection& found : result.detections) {
      if (present_.insert(found.track_id).second) result.entered.push_back(found.track_id);
    }
  }

  StreamDetector detector_;
  const DetectorScheduler fresh_;
  DetectorScheduler scheduler_;
  std::set<int> present_;
  bool detecting_ = false;
  double frames_ = 0, earlier_frames_ = 0, earlier_agreement_ = 0;
};

}  // namespace

std::unique_ptr<DetectionStream::Method> tracking_gate(const Model& model, const DetectOptions& options) {
  return std::make_unique<TrackingGate>(model, options);
}

}  // namespace offramp
