#pragma once

#include <array>
#include <string>

#include "gate/frame_evidence.h"

namespace offramp {

/// What the tiny TEEM judges, each with a network of its own.
enum Subject { kTracks, kSpots, kWholeFrame, kSubjects };

/// A column for each track, for each spot, or for the frame, with a row for each of `feature_names`.
Eigen::MatrixXf features_of(const FrameEvidence& evidence, Subject subject);

/// Stored weights go by these, so a feature whose meaning changes needs a new name.
std::vector<std::string> feature_names(Subject subject);

/// Whether it tells more of the camera than of the moment. Training blurs those most.
bool describes_camera(const std::string& feature);

}  // namespace offramp
