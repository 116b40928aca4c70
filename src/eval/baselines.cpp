#include "eval/baselines.h"

#include <cmath>
#include <utility>

#include "streams/stream_method.h"
#include "track/mask.h"
#include "track/tracker.h"

namespace offramp {
namespace {

class BaselineMethod : public DetectionStream::Method {
 public:
  BaselineMethod(const Baseline& baseline, Detector detector, const GateOptions& options)
      : baseline_(baseline),
        detector_(std::move(detector)),
        min_score_(options.min_score),
        max_age_(options.max_age),
        mask_(options.mask),
        tracker_(min_score_) {}

  void answer(const FrameView& frame, FrameResult& result, DetectStats& /*stats*/) override {
    const bool fresh = std::exchange(size_, frame.size) != frame.size;
    if (fresh) tracker_.forget_scene();
    Floats blurred;
    if (baseline_.tracks || baseline_.trigger == Baseline::kMotion) {
      SmallFrame small(frame);
      if (baseline_.trigger == Baseline::kMotion) blurred = cell_means(small.luma, 4);
      if (baseline_.tracks) tracker_.follow(std::move(small));
    }
    if (fresh || is_due(result, blurred)) {
      boxes_ = detector_(frame);
      mask_.filter(boxes_, frame.size);
      std::erase_if(boxes_, [&](const Detection& found) { return found.score < min_score_; });
      if (baseline_.tracks) tracker_.correct(tracker_.frame().shrunk(boxes_));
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
    return tracker_.frame().enlarged(tracker_.shown());
  }

  bool is_due(const FrameResult& result, const Floats& blurred) const {
    constexpr float kChangedLevels = 20;
    if (baseline_.trigger == Baseline::kStride)
      return std::fmod(static_cast<double>(result.frame), baseline_.setting) < 1;
    return result.time - reference_time_ >= max_age_ ||
           ((blurred - reference_).abs() > kChangedLevels).cast<double>().mean() > baseline_.setting;
  }

  Baseline baseline_;
  Detector detector_;
  float min_score_;
  double max_age_;
  Mask mask_;
  Tracker tracker_;
  Size size_;
  Floats reference_;
  double reference_time_ = 0;
  std::vector<Detection> boxes_;
};

}  // namespace

DetectionStream baseline_stream(const Baseline& baseline, Detector detector, const GateOptions& options) {
  return DetectionStream(std::make_unique<BaselineMethod>(baseline, std::move(detector), options));
}

}  // namespace offramp
