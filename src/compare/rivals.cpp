#include "compare/rivals.h"

#include <cmath>
#include <utility>

#include "pipeline/stream_method.h"
#include "track/region.h"
#include "track/tracker.h"

namespace offramp {
namespace {

class RivalMethod : public DetectionStream::Method {
 public:
  RivalMethod(const Rival& rival, Detector detector, const GateOptions& options)
      : rival_(rival),
        detector_(std::move(detector)),
        min_score_(options.min_score),
        max_age_(options.max_age),
        region_(options.mask),
        tracker_(min_score_) {}

  void answer(const FrameView& frame, FrameResult& result, DetectStats& /*stats*/) override {
    const bool fresh = std::exchange(size_, frame.size) != frame.size;
    if (fresh) tracker_.forget_scene();
    Floats blurred;
    if (rival_.tracks || rival_.trigger == Rival::kMotion) {
      SmallFrame small(frame);
      if (rival_.trigger == Rival::kMotion) blurred = cell_means(small.luma, 4);
      if (rival_.tracks) tracker_.follow(std::move(small));
    }
    if (fresh || is_due(result, blurred)) {
      boxes_ = detector_(frame);
      region_.filter(boxes_, frame.size);
      std::erase_if(boxes_, [&](const Detection& found) { return found.score < min_score_; });
      if (rival_.tracks) tracker_.correct(tracker_.frame().shrunk(boxes_));
      reference_ = std::move(blurred);
      reference_time_ = result.time;
    } else {
      result.exit = "skipped";
    }
    result.detections = rival_.tracks && result.exit != kFullExit ? followed() : boxes_;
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
    if (rival_.trigger == Rival::kStride)
      return std::fmod(static_cast<double>(result.frame), rival_.setting) < 1;
    return result.time - reference_time_ >= max_age_ ||
           ((blurred - reference_).abs() > kChangedLevels).cast<double>().mean() > rival_.setting;
  }

  Rival rival_;
  Detector detector_;
  float min_score_;
  double max_age_;
  Region region_;
  Tracker tracker_;
  Size size_;
  Floats reference_;
  double reference_time_ = 0;
  std::vector<Detection> boxes_;
};

}  // namespace

DetectionStream rival_stream(const Rival& rival, Detector detector, const GateOptions& options) {
  return DetectionStream(std::make_unique<RivalMethod>(rival, std::move(detector), options));
}

}  // namespace offramp
