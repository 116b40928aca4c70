#include "gate/audit.h"

#include "offramp/error.h"
#include "offramp/temporal_exit_controller.h"

namespace offramp {
namespace {

constexpr std::array kKinds{&BoxCounts::shown, &BoxCounts::steady, &BoxCounts::moving};

/// The agreement that a run must gain when the target allows a loss of `kUsualBudget`.
constexpr float kUsualPrice = 0.55F;
constexpr double kUsualBudget = 0.04;
/// A new stream starts as if this many mistakes had been rightly foreseen.
constexpr float kTrust = 5;
/// A loss of twice the budget makes runs e times as cheap in 1/kSteering frames.
constexpr float kSteering = 0.005F;
constexpr float kLeastCaution = -0.4F;
constexpr double kMostCaution = 1.5;
/// The chance that a box at the minimum score is steady, and its growth with the strength.
constexpr float kSteadyAtMinimum = 0.3F, kSteadySlope = 3;
/// Of that chance, for a box that only gives a shown object another class.
constexpr double kRelabelledShare = 0.2;
/// The exit gives any place about this chance of a mistake. Over many calm frames that would add up, so
/// the estimate leaves it out.
constexpr double kLeastChance = 0.005;
/// How far one whole run moves the mean of the unforeseen mistakes.
constexpr float kUnforeseenRate = 0.05F;

/// How far apart two logits are at this entropy.
double margin_of_entropy(double bits) {
  if (bits <= 0) return INFINITY;
  double low = 0, high = 40;
  for (int step = 0; step < 24; ++step) {
    const double middle = (low + high) / 2;
    (entropy_bits({0, middle}) > bits ? low : high) = middle;
  }
  return low;
}

/// One frame cannot show whether a box is steady, but the stronger it is, the likelier.
double chance_of_steady(float strength) {
  return strength < kUsualMinScore
             ? 0
             : std::min(kSteadyAtMinimum + kSteadySlope * (strength - kUsualMinScore), 0.95F);
}

}  // namespace

Audit::Audit(double target, double entropy_threshold)
    : budget_(1 - checked("the agreement", target, 0.5, 1)),
      discount_(margin_of_entropy(entropy_threshold) -
                margin_of_entropy(TemporalExitController::kEntropyThreshold)) {}

double Audit::price() const {
  return kUsualPrice * std::pow(budget_ / kUsualBudget, 1.5) * std::exp(-discount_ - caution_);
}

double Audit::loss(const BoxCounts& wrong) const {
  // The latest frame counts as this many, and no box is ever worth more than so many frames.
  constexpr double kLatestFrames = 60, kMostWorth = 5;
  const auto share = [&](const auto kind) {
    return wrong.*kind /
           ((boxes_.*kind + kLatestFrames * latest_.*kind) / (frames_ + kLatestFrames) + 1 / kMostWorth);
  };
  constexpr double kMovingShare = 0.7;  // Recall is usually lower over the moving boxes.
  return (share(&BoxCounts::shown) +
          std::lerp(share(&BoxCounts::steady), share(&BoxCounts::moving), kMovingShare)) /
         2;
}

BoxCounts Audit::corrected(const Doubt& doubt) const {
  if (doubt.gap.frames_since == 0) return doubt.wrong;
  const auto& [found, foreseen] = doubt.subject == kTracks ? tracked_ : untracked_;
  BoxCounts wrong = doubt.subject == kWholeFrame ? unforeseen_ : BoxCounts{};
  for (const auto kind : kKinds)
    wrong.*kind =
        std::max(wrong.*kind, 0.0) + doubt.wrong.*kind * (found.*kind + kTrust) / (foreseen.*kind + kTrust);
  return wrong;
}

std::vector<Box> Audit::check(const Forecast& forecast, const DetectorRun& run, const Tracker& tracker,
                              const Box& bounds) {
  constexpr double kFade = 0.99, kAllWell = 0.2;
  std::vector<Detection> shown, boxes;
  std::vector<bool> was_covered;
  for (const Guess& guess : forecast.guesses) {
    if (!guess.finding) continue;
    shown.push_back(guess.finding->detection);
    shown.back().box = guess.box.intersection(bounds);
    was_covered.push_back(run.covers(guess.box, bounds));
  }
  for (const auto& sighting : run.sightings) boxes.push_back(sighting->detection);
  const std::vector<int> partners = match_shown(shown, boxes);

  Record tracked, untracked;
  tracked.found.shown = static_cast<double>(std::ranges::count(was_covered, true));
  std::vector<Box> news;
  for (size_t index = 0; index < boxes.size(); ++index) {
    const Sighting& sighting = *run.sightings[index];
    if (partners[index] >= 0) {
      tracked.found.shown -= was_covered[partners[index]] ? 1 : 0;
    } else if (sighting.is_clear()) {
      const auto near = std::ranges::find_if(forecast.doubts, [&](const Doubt& doubt) {
        return doubt.subject == kTracks && iou(doubt.box, sighting.detection.box) > 0.15F;
      });
      const bool rests = std::ranges::any_of(tracker.tracks(), [&](const Track& track) {
        return iou(track.last_hit().detection.box, sighting.detection.box) >= 0.7F &&
               !track.is_moving(run.time);
      });
      const bool is_relabelled = std::ranges::any_of(shown, [&](const Detection& one) {
        return iou(one.box, sighting.detection.box) > 0.7F && !same_class(one, sighting.detection);
      });
      (near != forecast.doubts.end() ? tracked : untracked).found +=
          BoxCounts{0, 1, rests ? 0.0 : 1.0} *
          (chance_of_steady(sighting.strength) * (is_relabelled ? kRelabelledShare : 1));
      news.push_back(sighting.detection.box);
    }
  }
  BoxCounts expected;
  for (const Doubt& doubt : forecast.doubts) {
    if (!run.covers(doubt.box, bounds)) continue;
    (doubt.subject == kTracks ? tracked : untracked).foreseen += doubt.wrong;
    if (doubt.subject != kWholeFrame) expected += doubt.wrong;
  }
  for (const auto part : {&Record::found, &Record::foreseen}) {
    (tracked_.*part = tracked_.*part * kFade) += tracked.*part;
    (untracked_.*part = untracked_.*part * kFade) += untracked.*part;
  }
  if (!run.regions.empty()) return news;
  for (const auto kind : kKinds) {
    const double error = std::min(tracked.found.*kind + untracked.found.*kind, 1.0) - expected.*kind;
    unforeseen_.*kind += ((expected.*kind < kAllWell ? error : 0) - unforeseen_.*kind) * kUnforeseenRate;
  }
  return news;
}

void Audit::settle(const Forecast& forecast) {
  constexpr double kFade = 1 - 1.0 / 1500;
  BoxCounts wrong;
  for (const Doubt& doubt : forecast.doubts) {
    const BoxCounts likely = corrected(doubt);
    wrong += likely;
    for (const auto kind : kKinds) lifetime_wrong_.*kind += std::max(likely.*kind - kLeastChance, 0.0);
  }
  frames_ = frames_ * kFade + 1;
  (boxes_ = boxes_ * kFade) += forecast.census;
  lifetime_boxes_ += forecast.census;

  // What is wrong even on a frame that the detector saw whole, such as a label that flips, no run can mend.
  constexpr double kUnmendableRate = 0.05;
  if (!forecast.doubts.empty() && forecast.doubts.back().gap.frames_since == 0)
    unmendable_ += (loss(wrong) - unmendable_) * kUnmendableRate;
  if (budget_ > 0)
    caution_ = std::clamp<double>(caution_ + kSteering * ((loss(wrong) - unmendable_) / budget_ - 1),
                                  kLeastCaution, kMostCaution);
}

}  // namespace offramp
