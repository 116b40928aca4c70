#pragma once

#include "offramp/gate.h"
#include "offramp/video_detector.h"

namespace offramp {

/// Throws unless `model` is a detector that can run with these options.
void check_detect_options(const EarlyExitModel& model, const DetectOptions& options);

/// The whole of `model`, giving the wanted classes. Faint boxes come too, since they keep tracks alive.
Detector model_detector(const EarlyExitModel& model, const DetectOptions& options);

/// For the tracking gate around that detector.
GateOptions gate_options(const EarlyExitModel& model, const DetectOptions& options);

/// That gate with the model's first exit. `detector` is the model's, or gives its stored answers.
std::unique_ptr<DetectionStream::Method> automatic_gate(Detector detector, const EarlyExitModel& model,
                                                        const DetectOptions& options);

}  // namespace offramp
