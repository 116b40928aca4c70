#pragma once

#include "gate/error_predictor.h"

namespace offramp {

/// What the tiny TEEM should have said of the features that `predictor` has just taken, which are of `frame`.
Chances true_outcomes(const ErrorPredictor& predictor, const Timeline& reference, size_t frame);

}  // namespace offramp
