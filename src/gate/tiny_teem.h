#pragma once

#include "gate/features.h"

namespace offramp {

/// What the detector would say of a track, a spot or the rest of the frame, were it to run now.
enum Outcome {
  kUnfounded,        ///< Nothing is where the track's box is.
  kStandsForSteady,  ///< A steady box is.
  kStandsForMoving,  ///< And that box is moving.
  kMissesSteady,     ///< A steady box nearby has no track.
  kMissesMoving,     ///< And that box is moving.
  kOutcomes
};

/// By subject, a column of the outcomes' chances for each column of features.
using Chances = std::array<Eigen::MatrixXf, kSubjects>;

/// The first exit: small perceptrons over what changed in the small frame.
struct TinyTeem {
  static constexpr const char* kName = "teem0";
  static constexpr int kLayers = 3;

  struct Layer {
    Eigen::MatrixXf weight;
    Eigen::VectorXf bias;
  };
  /// ReLU lies between the layers, and a sigmoid after the last.
  using Network = std::array<Layer, kLayers>;

  /// A column of chances for each column of features.
  Eigen::MatrixXf operator()(Subject subject, Eigen::MatrixXf features) const;

  static constexpr int outputs(int layer) { return layer < kLayers - 1 ? 32 : kOutcomes; }

  std::array<Network, kSubjects> networks;
};

}  // namespace offramp
