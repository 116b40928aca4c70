#pragma once

#include <array>

#include "gate/scene_statistics.h"

namespace offramp {

/// What the tiny TEEM judges, each with a network of its own.
enum Subject { kTracks, kSpots, kWholeFrame, kEdges, kSubjects };

/// The tiny TEEM's input for one frame. Stored weights depend on the order and meaning of these numbers.
struct GateFeatures {
  static constexpr std::array<int, kSubjects> kCounts{46, 48, 18, 44};
  /// All but the edges' features start with this many about the stream as a whole, the age first.
  static constexpr int kContextCount = 10;
  /// The row of a track's features that says whether its box was being shown.
  static constexpr int kWasShown = kContextCount;

  GateFeatures() = default;
  /// `age` counts the frames since the detector ran.
  GateFeatures(const BackgroundModel& background, const std::vector<Track>& tracks, const ChangeMaps& maps,
               const SceneStatistics& statistics, int age);

  /// Four columns for each track.
  static Eigen::MatrixXf of_edges(const std::vector<Track>& tracks, const Box& bounds, int age);

  /// A column for each track, for each spot, and one for the frame.
  std::array<Eigen::MatrixXf, kSubjects> of;
  /// The cells where unexplained change peaks.
  std::vector<Box> spots;
  /// Whether a picture that is otherwise still has changed in a place that few runs have looked at.
  bool has_new_speck = false;
};

}  // namespace offramp
