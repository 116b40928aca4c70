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
  /// The tracks that leave as the stream ends.
  virtual std::vector<int> finish() { return {}; }

  /// A recording's next frame, with the `exit` and the boxes of its result. It adds the time that is not
  /// spent in reading to `stats.seconds`.
  virtual std::optional<DetectedFrame> next(FrameSource& recording, const ReadOptions& options,
                                            DetectStats& stats);
};

/// Before a method completes it.
FrameResult blank_result(const Frame& frame);

void check_time(double time);
/// For the tracks that end with a stream's last result.
void add_left(FrameResult& result, const std::vector<int>& tracks);

/// Reads a recording for a method that holds on to its frames.
class HeldSource {
 public:
  /// Nothing at the end, or once it has failed.
  std::optional<Frame> next(FrameSource& recording);
  bool has_ended() const { return ended_; }
  /// For when the frames before the failure have had their results.
  void rethrow_failure();

 private:
  bool ended_ = false;
  std::exception_ptr failure_;
};

/// A model with one stream's options.
struct StreamDetector {
  /// With `faint`, it also gives the boxes that only keep tracks alive. Throws if the model cannot run so.
  StreamDetector(const Model& model, const DetectOptions& options, bool faint);

  /// No `regions` mean the whole frame. Only then does it add its time to `stats`.
  std::vector<Detection> operator()(const FrameView& frame, DetectStats& stats,
                                    std::span<const Box> regions = {});

  Model model;
  DetectionFilter filter;
  DetectorSettings settings;
  int64_t whole_runs = 0;
  double first_seconds = 0;
};

// One for each `GateMode`.
std::unique_ptr<DetectionStream::Method> tracking_gate(const Model& model, const DetectOptions& options);
std::unique_ptr<DetectionStream::Method> teem_gate(const Model& model, const DetectOptions& options);
std::unique_ptr<DetectionStream::Method> every_frame(const Model& model, const DetectOptions& options);

}  // namespace offramp
