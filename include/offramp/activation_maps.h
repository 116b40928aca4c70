#pragma once

#include <filesystem>
#include <vector>

#include "offramp/model.h"

namespace offramp {

/// What one TEEM makes of a pair of frames.
struct ActivationMap {
  std::string exit;
  double changed = 0;  ///< The probability that it gives to a scenery change.
  Picture picture;  ///< The current frame in RGB, at the model's input size, red where the TEEM sees change.
};

/// One for each of the model's TEEMs. The frames must have one size.
std::vector<ActivationMap> activation_maps(const EarlyExitModel& model, const FrameView& current,
                                           const FrameView& reference, int size = 0, int threads = 0);

}  // namespace offramp
