#include "gate/forecast.h"

namespace offramp {
namespace {

using Chance = Eigen::Ref<const Eigen::VectorXf>;

/// Runs in a row that may fail to find a parked object before its box goes.
constexpr int kMostParkedMisses = 4;
/// The same for any other, if the exit still believes in it.
constexpr int kMostMisses = 1;
/// A box is shown if its chance of being unfounded is below the first, plus the second times its chance of
/// being steady, plus that of its moving.
constexpr float kShowBar = 0.1F, kShowSteady = 0.5F;
constexpr float kLongStep = 0.4F;  // Seconds between frames.
/// A mismatch that rises by this much in one step suggests that the object has gone.
constexpr float kSuddenMismatch = 0.35F;
/// A hidden one must pass this share of that bar, so as not to blink.
constexpr float kShowAgain = 0.8F;

BoxCounts missed(const Chance& chance) { return {0, chance[kMissesSteady], chance[kMissesMoving]}; }

bool is_worth_showing(const PlacedTrack& placed, const Chance& chance, const MotionFrame& frame) {
  const auto& [track, point, is_expected] = placed;
  if (point.from != nullptr && point.from->frame == frame.index && point.from->is_clear()) return true;
  if (track->shown && track->record().misses <= kMostParkedMisses &&
      is_parked(*track, point.path, frame.time))
    return true;
  if (point.before != nullptr && !point.before->hit && point.to == nullptr &&
      track->record().misses > kMostMisses)
    return false;
  const float bar = kShowBar + kShowSteady * chance[kStandsForSteady] + chance[kStandsForMoving];
  return chance[kUnfounded] < bar * (track->shown ? 1 : kShowAgain);
}

Urgency urgency_of(const PlacedTrack& placed, const Gap& gap) {
  if (!placed.is_expected || gap.frames_since == 0) return Urgency::none;
  // Its object may be another by now, or frames are so far apart that nothing tells where a new one has gone.
  const bool is_sparse = gap.seconds_since >= kLongStep * gap.frames_since;
  if (placed.point.path.is_jolted || (is_sparse && placed.track->record().hits == 1)) return Urgency::always;
  return !is_sparse && placed.point.path.mismatch_rise > kSuddenMismatch ? Urgency::if_it_matters
                                                                         : Urgency::none;
}

std::optional<Finding> scoring_finding(const PlacedTrack& placed) {
  const Finding& verdict = placed.track->verdict();
  const Finding& nearest = *placed.point.nearest;
  if (nearest.is_clear() && nearest.detection.class_id == verdict.detection.class_id) return nearest;
  return verdict.is_clear() ? std::optional(verdict) : std::nullopt;
}

}  // namespace

Forecast forecast(const FrameEvidence& evidence, const TinyTeem* exit) {
  Chances chances;
  for (const Subject subject : {kTracks, kSpots, kWholeFrame}) {
    const Eigen::MatrixXf features = features_of(evidence, subject);
    chances[subject] =
        exit != nullptr ? (*exit)(subject, features) : Eigen::MatrixXf::Zero(kOutcomes, features.cols());
  }
  Forecast result;
  for (int index = 0; index < std::ssize(evidence.tracks); ++index) {
    const PlacedTrack& placed = evidence.tracks[index];
    auto chance = chances[kTracks].col(index);
    if (evidence.gap.frames_since == 0 && !placed.is_expected && placed.track->verdict().is_clear())
      chance.head<3>() << 1, 0, 0;
    const bool is_plausible =
        exit != nullptr ? is_worth_showing(placed, chance, evidence.frame) : placed.is_expected;
    if (is_plausible)
      result.guesses.push_back({placed.track->key(), placed.point.box, scoring_finding(placed)});
    const bool shown = placed.track->shown = is_plausible && placed.track->verdict().is_clear();
    const BoxCounts stands{0, chance[kStandsForSteady], chance[kStandsForMoving]};
    BoxCounts wrong = missed(chance);
    (result.census += wrong) += {shown ? 1.0 : 0, stands.steady, stands.moving};
    wrong += shown ? BoxCounts{.shown = chance[kUnfounded]} : stands;
    const Gap gap = evidence.gap_of(placed.point);
    result.doubts.push_back({kTracks, placed.point.box, wrong, gap,
                             std::max(placed.track->record().whole_strength, placed.point.nearest->strength),
                             false, urgency_of(placed, gap)});
  }
  for (int index = 0; index < std::ssize(evidence.spots); ++index) {
    const Spot& spot = evidence.spots[index];
    result.doubts.push_back({kSpots, spot.extent, missed(chances[kSpots].col(index)), spot.gap,
                             evidence.statistics.newcomer_strength, spot.is_untried});
    result.census += result.doubts.back().wrong;
  }
  result.doubts.push_back(
      {kWholeFrame, evidence.frame.bounds, missed(chances[kWholeFrame].col(0)), evidence.gap});
  result.census += result.doubts.back().wrong;
  // Where the detector has seen all of this very frame, nothing is missed.
  if (evidence.gap.frames_since == 0) {
    for (Doubt& doubt : result.doubts) doubt.wrong.steady = doubt.wrong.moving = 0;
  }
  return result;
}

}  // namespace offramp
