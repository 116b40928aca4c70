#pragma once

#include "offramp/detection_stream.h"

namespace offramp {

class DetectionStream::Method {
 public:
  virtual ~Method() = default;
  /// Completes `result`, which has the frame's time, and adds what the stream cannot see to `stats`.
  virtual void answer(const FrameView& frame, FrameResult& result, DetectStats& stats) = 0;
  virtual void reset() = 0;
};

}  // namespace offramp
