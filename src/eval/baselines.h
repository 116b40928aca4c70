#pragma once

#include "offramp/video_detector.h"

namespace offramp {

/// A usual way of skipping frames.
struct Baseline {
  enum Trigger {
    kStride,  ///< Detects once in `setting` frames, which need not be a whole number.
    kMotion,  ///< Detects when more than that share of the pixels differs from the last detected frame.
  };
  Trigger trigger;
  double setting;
  bool tracks;  ///< With Offramp's own tracker; otherwise boxes stay put.
};

DetectionStream baseline_stream(const Baseline& baseline, const Model& model, const DetectOptions& options);

}  // namespace offramp
