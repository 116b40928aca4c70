#pragma once

#include "gate/features.h"

namespace offramp {

/// What the detector would say of a track, a spot or the rest of the frame, were it to run now.
enum Outcome {
  kUnfounded,        ///< Nothing is where the track's box is.
  kStandsForSure,    ///< A sure box is.
  kStandsForMoving,  ///< And that box is moving.
  kMissesSure,       ///< A sure box nearby has no track.
  kMissesMoving,     ///< And that box is moving.
  kOutcomes
};

/// By subject, a column of the outcomes' chances for each column of features.
using Chances = std::array<Eigen::MatrixXf, kSubjects>;

/// The first exit: small perceptrons over what changed in the small frame.
struct TinyTeem {
  static constexpr const char* kName = "teem0";
  static constexpr int kLayers = 3;
  /// The edges' network answers in this share of a side.
  static constexpr float kEdgeUnit = 0.1F;

  struct Layer {
    Eigen::MatrixXf weight;
    Eigen::VectorXf bias;
  };
  /// ReLU lies between the layers, and a sigmoid after the last, except in the edges' network.
  using Network = std::array<Layer, kLayers>;

  Chances operator()(const GateFeatures& features) const;
  /// How far outward each edge of each track should be, in sides of its box.
  Eigen::Array4Xf adjust_edges(const Eigen::MatrixXf& edge_features) const;

  static constexpr int outputs(int subject, int layer = kLayers - 1) {
    return layer < kLayers - 1 ? 32 : subject == kEdges ? 1 : kOutcomes;
  }

  static constexpr int inputs(int subject, int layer) {
    return layer == 0 ? GateFeatures::kCounts[subject] : outputs(subject, layer - 1);
  }

  std::array<Network, kSubjects> networks;
};

}  // namespace offramp
