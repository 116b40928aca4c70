#include "gate/track_ids.h"

#include <utility>

namespace offramp {
namespace {

/// A track that is shown for these seconds counts as confirmed, though no run has looked at it again.
constexpr double kConfirmingSeconds = 1;

}  // namespace

void TrackIds::expect(const std::vector<Guess>& guesses, const Tracker& tracker) {
  for (const Track& track : tracker.tracks()) {
    Identity& identity = identities_.try_emplace(track.key(), track.verdict()).first->second;
    identity.verdict = track.verdict();
    identity.is_confirmed = track.record().is_confirmed;
  }
  for (const Guess& guess : guesses) ++identities_.at(guess.track).boxes_to_come;
}

void TrackIds::end(int64_t track) {
  if (const auto known = identities_.find(track); known != identities_.end()) known->second.has_ended = true;
}

TrackedBoxes TrackIds::report(const std::vector<Guess>& guesses, double time, float scale,
                              const Box& bounds) {
  TrackedBoxes boxes{{}, {}, take_left()};
  std::vector<std::pair<Detection, Identity*>> reported;
  for (const Guess& guess : guesses) {
    Identity& identity = identities_.at(guess.track);
    --identity.boxes_to_come;
    if (!identity.verdict.is_clear()) continue;
    const bool has_own =
        guess.finding && guess.finding->detection.class_id == identity.verdict.detection.class_id;
    Detection found = (has_own ? *guess.finding : identity.verdict).detection;
    found.box = guess.box.scaled(scale, scale).intersection(bounds);
    if (found.box.area() > 0) reported.emplace_back(std::move(found), &identity);
  }
  std::ranges::stable_sort(reported, std::greater(), [](const auto& pair) { return pair.first.score; });
  for (auto& [found, identity] : reported) {
    if (identity->id < 0) identity->id = next_id_++;
    if (std::exchange(identity->last_report, reports_) != reports_ - 1) identity->shown_since = time;
    if (!identity->has_entered &&
        (identity->is_confirmed || time - identity->shown_since >= kConfirmingSeconds)) {
      identity->has_entered = true;
      boxes.entered.push_back(identity->id);
    }
    found.track_id = identity->id;
    boxes.detections.push_back(std::move(found));
  }
  ++reports_;
  return boxes;
}

std::vector<int> TrackIds::take_left() {
  std::vector<int> left;
  std::erase_if(identities_, [&](const auto& entry) {
    const Identity& identity = entry.second;
    if (!identity.has_ended || identity.boxes_to_come > 0) return false;
    if (identity.has_entered) left.push_back(identity.id);
    return true;
  });
  std::ranges::sort(left);
  return left;
}

}  // namespace offramp
