#pragma once

#include "image/resample.h"

namespace offramp {

/// Resamples on all threads. Writes [cropped.height][cropped.width][3] floats.
void preprocess(const FrameView& frame, const Resampling& resampling, const Normalisation& normalisation,
                float* out);

}  // namespace offramp
