#include "eval/baselines.h"

#include <cmath>
#include <utility>

#include "streams/stream_method.h"

#include "track/tracker.h"

namespace offramp {
namespace {

class BaselineMethod : public DetectionStream::Method {
 public:
  BaselineMethod(const Baseline& baseline, const Model& model, const DetectOptions& options)
      : baseline_(baseline),
        detector_(model, options, false),
        max_age_(options.max_age),
        tracker_(detector_.filter.gate_min_score()) {}

  void process(const FrameView& frame, FrameResult& result, DetectStats& stats) override {
    const bool fresh = std::exchange(size_, frame.size) != frame.size;
    if (fresh) tracker_.forget_scene();
    Floats blurred;
    if (baseline_.tracks || baseline_.trigger == Baseline::kMotion) {
      SmallFrame small(frame);
      if (baseline_.trigger == Baseline::kMotion) blurred = cell_means(small.luma, 4);
      if (baseline_.tracks) tracker_.follow(std::move(small));
    }
    if (fresh || is_due(result, blurred)) {
      boxes_ = detector_.filter.reported(detector_(frame, stats));
      if (baseline_.tracks)
        tracker_.correct(tracker_.frame().shrunk(detector_.filter.to_gate_scores(boxes_)));
      reference_ = std::move(blurred);
      reference_time_ = result.time;
    } else {
      result.exit = "skipped";
    }
    result.detections = baseline_.tracks && result.exit != kFullExit ? followed() : boxes_;
  }

  void reset() override { size_ = {}; }

 private:
  /// Without the tiny TEEM to judge them, the tracks that the last run did not find do more harm than good.
  std::vector<Detection> followed() {
    for (size_t index = 0; index < tracker_.tracks().size(); ++index) {
      tracker_.show(index, tracker_.tracks()[index].record().misses == 0);
    }
    return detector_.filter.from_gate_scores(tracker_.frame().enlarged(tracker_.shown()));
  }

  bool is_due(const FrameResult& result, const Floats& blurred) const {
    constexpr float kChangedLevels = 20;
    if (baseline_.trigger == Baseline::kStride)
      return std::fmod(static_cast<double>(result.frame), baseline_.setting) < 1;
    return result.time - reference_time_ >= max_age_ ||
           ((blurred - reference_).abs() > kChangedLevels).cast<double>().mean() > baseline_.setting;
  }

  Baseline baseline_;
  StreamDetector detector_;
  double max_age_;

  Tracker tracker_;
  Size size_;
  Floats reference_;
  double reference_time_ = 0;
  std::vector<Detection> boxes_;
};

}  // namespace

DetectionStream baseline_stream(const Baseline& baseline, const Model& model, const DetectOptions& options) {
  return DetectionStream(std::make_unique<BaselineMethod>(baseline, model, options));
}

}  // namespace offramp
