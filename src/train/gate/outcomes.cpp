#include "train/gate/outcomes.h"

#include "track/assignment.h"

namespace offramp {
namespace {

/// Spreads a missed box over the track or the spots that should have given it away.
void blame(const Box& box, const Eigen::Vector2f& miss, const ErrorPredictor& predictor, Chances& outcomes) {
  const auto misses = [&](Subject subject, Eigen::Index column) {
    return outcomes[subject].col(column).segment<2>(kMissesSure);
  };
  const std::vector<Track>& tracks = predictor.tracker().tracks();
  int nearest = -1;
  float best = 0.15F;
  for (int index = 0; index < std::ssize(tracks); ++index) {
    const float overlap =
        iou(tracks[index].box(), box) * (outcomes[kTracks](kUnfounded, index) > 0 ? 1 : 0.4F);
    if (overlap > best) best = overlap, nearest = index;
  }
  if (nearest >= 0) {
    misses(kTracks, nearest) += miss;
    return;
  }
  const std::vector<Box>& spots = predictor.features().spots;
  const auto touches = [&](const Box& spot) { return spot.intersection(box).area() > 0; };
  const auto count = std::ranges::count_if(spots, touches);
  for (int index = 0; index < std::ssize(spots); ++index) {
    if (touches(spots[index])) misses(kSpots, index) += miss / count;
  }
  if (count == 0) misses(kWholeFrame, 0) += miss;
}

/// NaN for a track that has no box near it.
Eigen::MatrixXf true_edges(const std::vector<Track>& tracks, const std::vector<Detection>& boxes,
                           const Box& bounds) {
  Eigen::MatrixXf gain(tracks.size(), boxes.size());
  for (int row = 0; row < gain.rows(); ++row) {
    for (int column = 0; column < gain.cols(); ++column) {
      const float overlap = iou(tracks[row].box().intersection(bounds), boxes[column].box);
      const bool alike = boxes[column].class_id == tracks[row].detection().class_id;
      gain(row, column) =
          alike && overlap > 0.25F ? overlap * boxes[column].score * tracks[row].detection().score : 0;
    }
  }
  const std::vector<int> partners = best_assignment(gain);
  Eigen::Array4Xf shares = Eigen::Array4Xf::Constant(4, std::ssize(tracks), NAN);
  for (int index = 0; index < shares.cols(); ++index) {
    if (partners[index] < 0 || tracks[index].id < 0) continue;
    const Box box = tracks[index].filter().box();
    const Edges truth = edges_of(boxes[partners[index]].box);
    // An edge beyond the frame is as right as one at its border.
    const auto beyond =
        (edges_of(box) - edges_of(bounds)) * outward(box) > 0 && (truth - edges_of(bounds)).abs() < 2;
    shares.col(index) = beyond.select(0, (truth - edges_of(box)) / outward(box) / TinyTeem::kEdgeUnit);
  }
  return shares.reshaped(1, shares.size());
}

}  // namespace

Chances true_outcomes(const ErrorPredictor& predictor, const Timeline& reference, size_t frame) {
  Chances outcomes;
  for (int subject = 0; subject < kSubjects; ++subject) {
    outcomes[subject].setZero(kOutcomes, predictor.features().of[subject].cols());
  }
  outcomes[kTracks].row(kUnfounded).setOnes();
  std::vector<Detection> boxes = predictor.frame().shrunk(reference[frame]);
  std::vector<Eigen::Vector2f> kinds;  // Sure, and moving.
  for (const Detection& found : reference[frame]) {
    const bool sure = found.score >= kSureScore;
    kinds.emplace_back(sure ? 1 : 0, sure && is_moving(reference, frame, found) ? 1 : 0);
  }
  // The hidden tracks may have only what the shown ones leave.
  const std::vector<Track>& tracks = predictor.tracker().tracks();
  for (const float shown : {1.0F, 0.0F}) {
    std::vector<Detection> followed(tracks.size());
    for (int index = 0; index < std::ssize(tracks); ++index) {
      if (predictor.features().of[kTracks](GateFeatures::kWasShown, index) != shown) continue;
      followed[index] = {.box = tracks[index].box().intersection(predictor.frame().bounds),
                         .class_id = tracks[index].detection().class_id};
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
      blame(boxes[index].box, kinds[index], predictor, outcomes);
  }
  for (Eigen::MatrixXf& of : outcomes) of = of.cwiseMin(1);
  outcomes[kEdges] = true_edges(tracks, predictor.frame().shrunk(reference[frame]), predictor.frame().bounds);
  return outcomes;
}

}  // namespace offramp
