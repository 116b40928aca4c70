#include "train/gate/outcomes.h"

namespace offramp {
namespace {

/// Spreads a missed box over the track or the spots that should have given it away.
void blame(const Box& box, const Eigen::Vector2f& miss, const FrameEvidence& evidence, Chances& outcomes) {
  const auto misses = [&](Subject subject, Eigen::Index column) {
    return outcomes[subject].col(column).segment<2>(kMissesSteady);
  };
  int nearest = -1;
  float best = 0.15F;
  for (int index = 0; index < std::ssize(evidence.tracks); ++index) {
    const float overlap =
        iou(evidence.tracks[index].point.box, box) * (outcomes[kTracks](kUnfounded, index) > 0 ? 1 : 0.4F);
    if (overlap > best) best = overlap, nearest = index;
  }
  if (nearest >= 0) {
    misses(kTracks, nearest) += miss;
    return;
  }
  const auto touches = [&](const Spot& spot) {
    return Box{0, 0, 1, 1}.moved(spot.x, spot.y).intersection(in_cells(box)).area() > 0;
  };
  const auto count = std::ranges::count_if(evidence.spots, touches);
  for (int index = 0; index < std::ssize(evidence.spots); ++index) {
    if (touches(evidence.spots[index])) misses(kSpots, index) += miss / count;
  }
  if (count == 0) misses(kWholeFrame, 0) += miss;
}

}  // namespace

Chances true_outcomes(const FrameEvidence& evidence, const Timeline& reference) {
  const std::vector<PlacedTrack>& tracks = evidence.tracks;
  const MotionFrame& frame = evidence.frame;
  Chances outcomes{Eigen::MatrixXf::Zero(kOutcomes, std::ssize(tracks)),
                   Eigen::MatrixXf::Zero(kOutcomes, std::ssize(evidence.spots)),
                   Eigen::MatrixXf::Zero(kOutcomes, 1)};
  outcomes[kTracks].row(kUnfounded).setOnes();
  std::vector<Detection> boxes = reference[frame.index];
  std::vector<Eigen::Vector2f> kinds;  // Steady, and moving.
  for (Detection& found : boxes) {
    const BoxCounts counts = count_reference_box(reference, frame.index, found);
    kinds.emplace_back(counts.steady, counts.moving);
    found.box = frame.shrunk(found.box);
  }
  // The other tracks may have only what the expected ones leave.
  for (const bool expected : {true, false}) {
    std::vector<Detection> followed(tracks.size());
    for (size_t index = 0; index < tracks.size(); ++index) {
      if (tracks[index].is_expected != expected) continue;
      followed[index] = tracks[index].track->verdict().detection;
      followed[index].box = tracks[index].point.box.intersection(frame.bounds);
    }
    const std::vector<int> partners = match_shown(followed, boxes);
    for (size_t index = 0; index < boxes.size(); ++index) {
      if (partners[index] < 0) continue;
      outcomes[kTracks].col(partners[index]).head<3>() << 0, kinds[index];
      boxes[index].box = {};
    }
  }
  for (size_t index = 0; index < boxes.size(); ++index) {
    if (boxes[index].box.area() > 0 && kinds[index][0] > 0)
      blame(boxes[index].box, kinds[index], evidence, outcomes);
  }
  for (Eigen::MatrixXf& of : outcomes) of = of.cwiseMin(1);
  return outcomes;
}

}  // namespace offramp
