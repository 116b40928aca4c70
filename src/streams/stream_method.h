#pragma once

#include "streams/detection_filter.h"

namespace offramp {

class DetectionStream::Method {
 public:
  virtual ~Method() = default;
  /// Completes `result`, which has the frame's time, and adds what the stream cannot see to `stats`.
  virtual void process(const FrameView& frame, FrameResult& result, DetectStats& stats) = 0;
  virtual void reset() = 0;

  /// The same, with the detector running only in a `turn`. False if the frame gets no result.
  virtual bool process_in_turn(const FrameView& frame, FrameResult& result, DetectStats& stats,
                               const Turn& turn, double /*notice*/) {
    return turn(1, [&] { process(frame, result, stats); });
  }
  virtual void forget_scene() { reset(); }

  /// A recording's next frame, with the `exit` and the boxes of its result. It adds the time that is not
  /// spent in reading to `stats.seconds`.
  virtual std::optional<DetectedFrame> next(FrameSource& recording, DetectStats& stats);
};

/// Before a method completes it.
FrameResult blank_result(const Frame& frame);

/// A model with one stream's options.
struct StreamDetector {
  /// With `faint`, it also gives the boxes that only keep tracks alive. Throws if the model cannot run so.
  StreamDetector(const Model& model, const DetectOptions& options, bool faint);

  /// Runs it on the whole frame, and adds the time to `stats`.
  std::vector<Detection> operator()(const FrameView& frame, DetectStats& stats);

  Model model;
  DetectionFilter filter;
  DetectorSettings settings;
};

// One for each `GateMode`.
std::unique_ptr<DetectionStream::Method> tracking_gate(const Model& model, const DetectOptions& options);
std::unique_ptr<DetectionStream::Method> teem_gate(const Model& model, const DetectOptions& options);
std::unique_ptr<DetectionStream::Method> every_frame(const Model& model, const DetectOptions& options);

}  // namespace offramp
