#include "eval/baselines.h"

#include <cmath>
#include <utility>

#include "streams/stream_method.h"
#include "track/background_model.h"
#include "track/path.h"

namespace offramp {
namespace {

class BaselineMethod : public DetectionStream::Method {
 public:
  BaselineMethod(const Baseline& baseline, const Model& model, const DetectOptions& options)
      : baseline_(baseline), detector_(model, options, false), max_age_(options.max_age) {}

  void process(const FrameView& frame, FrameResult& result, DetectStats& stats) override {
    const bool fresh = std::exchange(size_, frame.size) != frame.size;
    Floats blurred;
    if (baseline_.tracks || baseline_.trigger == Baseline::kMotion) {
      SmallFrame small(frame);
      if (baseline_.trigger == Baseline::kMotion) blurred = cell_means(small.luma, 4);
      if (baseline_.tracks) follow(std::move(small), result.time, fresh);
    }
    if (fresh || is_due(result, blurred)) {
      boxes_ = detector_.filter.reported(detector_(frame, stats));
      if (baseline_.tracks) start_paths();
      reference_ = std::move(blurred);
      reference_time_ = result.time;
    } else {
      result.exit = "skipped";
    }
    result.detections = detector_.filter(boxes_, frame.size, 0);
  }

  void reset() override { size_ = {}; }

 private:
  void follow(SmallFrame small, double time, bool fresh) {
    if (fresh) {
      background_.forget_scene();
      paths_.clear();
    }
    std::vector<Box> objects;
    objects.reserve(boxes_.size());
    for (const Detection& found : boxes_) objects.push_back(small.shrunk(found.box));
    MotionFrame frame = background_.see(std::move(small), time, objects);
    const int64_t index = frame.index = frames_.empty() ? 0 : frames_.last().index + 1;
    frames_.push(std::move(frame));
    for (size_t box = 0; box < paths_.size(); ++box) {
      boxes_[box].box = frames_.last().enlarged(paths_[box].at(frames_, index).box);
      paths_[box].forget_until(index);
    }
    frames_.drop_before(index);
  }

  void start_paths() {
    const MotionFrame& frame = frames_.last();
    std::vector<PathPoint> ends;
    ends.reserve(paths_.size());
    for (Path& path : paths_) ends.push_back(path.at(frames_, frame.index));
    paths_.clear();
    for (const Detection& found : boxes_) {
      const Box box = frame.shrunk(found.box);
      paths_.emplace_back(frame, box, Path::kForward, likely_velocity(ends, box));
    }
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

  BackgroundModel background_;
  FrameWindow frames_;
  std::vector<Path> paths_;  ///< Of `boxes_`.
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
