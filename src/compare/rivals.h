#pragma once

#include "offramp/gate.h"

namespace offramp {

/// A usual way of skipping frames.
struct Rival {
  enum Trigger {
    kStride,  ///< Detects once in `setting` frames, which need not be a whole number.
    kMotion,  ///< Detects when more than that share of the pixels differs from the last detected frame.
  };
  Trigger trigger;
  double setting;
  bool tracks;  ///< With Offramp's own tracker; otherwise boxes stay put.
};

DetectionStream rival_stream(const Rival& rival, Detector detector, const GateOptions& options);

}  // namespace offramp
