#include "streams/tracking_gate.h"

#include <cmath>
#include <set>
#include <utility>

#include "base/stopwatch.h"
#include "base/text.h"
#include "gate/scheduler.h"
#include "gate/stored_tiny_teem.h"
#include "offramp/error.h"
#include "streams/stream_method.h"

namespace offramp {
namespace {

class TrackingGate : public DetectionStream::Method {
 public:
  TrackingGate(Detector detector, std::shared_ptr<const TinyTeem> exit, const GateOptions& options)
      : detector_(std::move(detector)),
        mask_(options.mask),
        fresh_(ErrorPredictor(std::move(exit), checked("the minimum score", options.min_score, 0, 1), mask_),
               TemporalExitController(options.entropy_threshold, options.max_age), options.agreement),
        scheduler_(fresh_) {
    if (!detector_) throw InputError("the gate was given no detector");
    for (const std::string& name : options.classes) classes_.insert(lower_case(trim(name)));
  }

  void answer(const FrameView& frame, FrameResult& result, DetectStats& stats) override {
    answer_in_turn(
        frame, result, stats,
        [](double /*staleness*/, const std::function<void()>& run) {
          run();
          return true;
        },
        0);
  }

  void forget_scene() override { scheduler_.forget_scene(); }

  bool answer_in_turn(const FrameView& frame, FrameResult& result, DetectStats& stats,
                      const DetectionStream::Turn& turn, double notice) override {
    check_idle();
    if (scheduler_.needs_detector(SmallFrame(frame), result.time, notice)) {
      std::vector<Detection> found;
      const auto run = [&] {
        const Stopwatch clock;
        found = detect(frame);
        stats.detector_seconds += clock.seconds();
      };
      if (turn(scheduler_.staleness(), run)) {
        stats.audits += scheduler_.is_auditing() ? 1 : 0;
        scheduler_.correct(wanted(std::move(found), frame.size));
      } else if (scheduler_.defer()) {
        result.exit = "deferred";
      } else {
        return false;
      }
    } else {
      result.exit = TinyTeem::kName;
    }
    result.detections = scheduler_.predictor().shown();
    for (Detection& found : result.detections) found.box = found.box.intersection(whole(frame.size));
    std::erase_if(result.detections, [](const Detection& found) { return found.box.area() == 0; });
    mask_.filter(result.detections, frame.size);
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
  static Box whole(Size size) {
    return {0, 0, static_cast<float>(size.width), static_cast<float>(size.height)};
  }

  void check_idle() const {
    if (detecting_) throw InputError("a gate's detector cannot use or reset that gate");
  }

  std::vector<Detection> detect(const FrameView& frame) try {
    detecting_ = true;
    std::vector<Detection> found = detector_(frame);
    detecting_ = false;
    return found;
  } catch (...) {
    detecting_ = false;
    throw;
  }

  /// Checked, clipped and best first.
  std::vector<Detection> wanted(std::vector<Detection> found, Size size) {
    for (Detection& detection : found) {
      const Box& box = detection.box;
      if (!edges_of(box).allFinite() || box.width() < 0 || box.height() < 0) {
        throw InputError("the detector gave the box ", box.x1, ", ", box.y1, ", ", box.x2, ", ", box.y2,
                         "; expected x1, y1, x2, y2 in pixels");
      }
      checked("a score from the detector", detection.score, 0, 1);
      if (detection.class_id < 0) {
        detection.class_id = ids_of_labels_.try_emplace(detection.label, ids_of_labels_.size()).first->second;
      } else if (detection.label.empty()) {
        const auto named = std::ranges::find_if(classes_, [](const std::string& name) {
          return name.find_first_not_of("0123456789") != name.npos;
        });
        if (named != classes_.end()) {
          throw InputError("the class '", *named,
                           "' is a name, but the detector gives only numbers; ask for it by number");
        }
        detection.label = std::to_string(detection.class_id);
      }
      detection.box = box.intersection(whole(size));
    }
    std::erase_if(found, [&](const Detection& detection) {
      return detection.box.area() == 0 ||
             !(classes_.empty() || classes_.contains(lower_case(detection.label)) ||
               classes_.contains(std::to_string(detection.class_id)));
    });
    mask_.filter(found, size);
    std::ranges::stable_sort(found, std::greater(), &Detection::score);
    return found;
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

  Detector detector_;
  Mask mask_;
  std::set<std::string> classes_;
  std::map<std::string, int> ids_of_labels_;
  const DetectorScheduler fresh_;
  DetectorScheduler scheduler_;
  std::set<int> present_;
  bool detecting_ = false;
  double frames_ = 0, earlier_frames_ = 0, earlier_agreement_ = 0;
};

}  // namespace

std::unique_ptr<DetectionStream::Method> tracking_gate(Detector detector,
                                                       std::shared_ptr<const TinyTeem> exit,
                                                       const GateOptions& options) {
  return std::make_unique<TrackingGate>(std::move(detector), std::move(exit), options);
}

Gate::Gate(Detector detector, const GateOptions& options)
    : DetectionStream(tracking_gate(std::move(detector), read_tiny_teem(options.trained), options)) {}

}  // namespace offramp
