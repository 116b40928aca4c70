#include "gate/error_predictor.h"

namespace offramp {
ErrorPredictor::ErrorPredictor(std::shared_ptr<const TinyTeem> exit, float min_score, Mask mask)
    : exit_(std::move(exit)), mask_(std::move(mask)), tracker_(min_score) {}

void ErrorPredictor::start() {
  maps_.reset();
  forecast_ = {};
  watched_ = mask_.cells(frame());
  statistics_.emplace(watched_.rows(), watched_.cols());
}

bool ErrorPredictor::look(SmallFrame next) {
  if (!tracker_.follow(std::move(next))) {
    start();
    return false;
  }
  ++age_;
  Eigen::MatrixXf edge_features = GateFeatures::of_edges(tracker_.tracks(), frame().bounds, age_);
  if (exit_) {
    const Eigen::Array4Xf shares = exit_->adjust_edges(edge_features);
    for (int index = 0; index < shares.cols(); ++index) tracker_.adjust(index, shares.col(index));
  }
  maps_.emplace(tracker_.background(), tracker_.tracks(), watched_);
  features_ = GateFeatures(tracker_.background(), tracker_.tracks(), *maps_, *statistics_, age_);
  features_.of[kEdges] = std::move(edge_features);
  speck_frames_ = features_.has_new_speck ? speck_frames_ + 1 : 0;
  statistics_->see_frame(*maps_);
  if (exit_) judge();
  return true;
}

void ErrorPredictor::judge() {
  const Chances chances = (*exit_)(features_);
  forecast_ = {};
  for (const Subject subject : {kTracks, kSpots, kWholeFrame}) {
    (subject == kTracks ? forecast_.tracked : forecast_.untracked) +=
        {0, chances[subject].row(kMissesSure).sum(), chances[subject].row(kMissesMoving).sum()};
  }
  for (int index = 0; index < chances[kTracks].cols(); ++index) {
    const Track& track = tracker_.tracks()[index];
    const auto chance = chances[kTracks].col(index);
    // A box is worth more risk the likelier it is to be a sure one. A hidden one must do better, so as not to
    // blink.
    const float bar = 0.1F + 0.5F * chance[kStandsForSure] + chance[kStandsForMoving];
    tracker_.show(index, chance[kUnfounded] < bar * (track.shown ? 1 : 0.7F));
    forecast_.tracked += track.shown ? BoxCounts{.shown = chance[kUnfounded]}
                                     : BoxCounts{0, chance[kStandsForSure], chance[kStandsForMoving]};
  }
}

Mistakes ErrorPredictor::correct(std::span<const Detection> found) {
  std::vector<Detection> boxes = frame().shrunk(found);

  std::erase_if(boxes, [](const Detection& box) { return box.score < kFaintScore; });
  const std::vector<Detection> before = tracker_.shown();
  const std::vector<int> partners = match_shown(before, boxes);
  tracker_.correct(boxes);

  Mistakes unmatched{{.shown = static_cast<double>(before.size())}, {}};
  std::vector<Box> news;
  for (size_t index = 0; index < boxes.size(); ++index) {
    if (partners[index] >= 0) {
      --unmatched.tracked.shown;
    } else if (boxes[index].score >= kSureScore) {
      const auto track = std::ranges::find(tracker_.tracks(), boxes[index], &Track::detection);
      const bool known = track != tracker_.tracks().end() && track->record().hits > 1;
      (known ? unmatched.tracked : unmatched.untracked) += {0, 1, known && !track->is_moving() ? 0.0 : 1.0};
      news.push_back(boxes[index].box);
    }
  }
  if (maps_) statistics_->see_run(*maps_, news, boxes);
  age_ = speck_frames_ = 0;
  return unmatched;
}

BoxCounts ErrorPredictor::census() const {
  BoxCounts counts;
  for (const Track& track : tracker_.tracks()) {
    const double sure = track.detection().score >= kSureScore ? 1 : 0;
    if (track.shown) counts += {1, sure, track.is_moving() ? sure : 0};
  }
  return counts;
}

}  // namespace offramp
