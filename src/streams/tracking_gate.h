#pragma once

#include "offramp/gate.h"

namespace offramp {

struct TinyTeem;

/// The method behind `Gate` and `--gate auto`. It does not read `options.trained`.
std::unique_ptr<DetectionStream::Method> tracking_gate(Detector detector,
                                                       std::shared_ptr<const TinyTeem> exit,
                                                       const GateOptions& options);

}  // namespace offramp
