#pragma once

#include "offramp/video_detector.h"

namespace offramp {

/// The paper's gate, with an exit after each stage of the backbone. With `GateMode::off` it asks none of
/// them.
std::unique_ptr<DetectionStream::Method> teem_gate(const EarlyExitModel& model, const DetectOptions& options);

}  // namespace offramp
