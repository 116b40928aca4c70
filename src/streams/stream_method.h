#pragma once

#include "offramp/detection_stream.h"

namespace offramp {

class DetectionStream::Method {
 public:
  virtual ~Method() = default;
  /// Completes `result`, which has the frame's time, and adds what the stream cannot see to `stats`.
  virtual void answer(const FrameView& frame, FrameResult& result, DetectStats& stats) = 0;
  virtual void reset() = 0;

  /// The same, with the detector running only in a `turn`. False if the frame gets no result.
  virtual bool answer_in_turn(const FrameView& frame, FrameResult& result, DetectStats& stats,
                              const Turn& turn, double /*notice*/) {
    return turn(1, [&] { answer(frame, result, stats); });
  }
  virtual void forget_scene() { reset(); }
};

}  // namespace offramp
