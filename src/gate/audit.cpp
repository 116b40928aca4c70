#include "gate/audit.h"

#include <array>
#include <cmath>
#include <numbers>

#include "offramp/error.h"

namespace offramp {
namespace {

constexpr std::array kKinds{&BoxCounts::shown, &BoxCounts::sure, &BoxCounts::moving};

/// The agreement that one run is worth, when the target allows a loss of `budget`.
double price_of_run(double budget) { return 0.225 * std::pow(budget / 0.04, 1.5); }

/// What a run now would gain: the loss that has built up since the last, for as long again as that took.
/// Part of the mean loss is the detector's own flicker, which no run mends.
double gain_of_run(double loss, double summed_loss, double age) {
  constexpr double kFlickerShare = 0.5, kFarthestLookAhead = 12, kPerSummedLoss = 0.03;
  const double look_ahead = 0.5 + age / (1 + age / kFarthestLookAhead);
  return (loss - kFlickerShare * summed_loss / age) * look_ahead + kPerSummedLoss * summed_loss;
}

/// Scales a forecast by how earlier ones came out.
BoxCounts scaled(const BoxCounts& forecast, const BoxCounts& found, const BoxCounts& foreseen) {
  constexpr double kTrust = 10;  // A new stream starts as if this many mistakes had been rightly foreseen.
  BoxCounts result;
  for (const auto kind : kKinds)
    result.*kind = forecast.*kind * (found.*kind + kTrust) / (foreseen.*kind + kTrust);
  return result;
}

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

/// Gaps that follow the golden ratio fall in step with nothing that repeats in a stream.
int audit_gap(int audits) {
  constexpr double kMeanFrames = 150;
  return static_cast<int>(kMeanFrames * (0.5 + std::fmod((audits + 1) * std::numbers::phi, 1)));
}

}  // namespace

Audit::Audit(double target, double usual_threshold)
    : budget_(std::max(1 - offramp::checked("the agreement", target, 0.5, 1), 1e-12)),
      usual_margin_(margin_of_entropy(usual_threshold)),
      next_audit_(audit_gap(0)) {}

double Audit::loss(const BoxCounts& wrong) const {
  // A new stream is taken to have had half a box for 30 frames, and no box is ever worth more than 10 frames.
  const auto per_frame = [&](double total) { return (total + 15) / (frames_ + 30) + 0.1; };
  constexpr double kMovingShare = 0.7;  // Recall is usually lower over the moving boxes.
  return (wrong.shown / per_frame(boxes_.shown) + (1 - kMovingShare) * wrong.sure / per_frame(boxes_.sure) +
          kMovingShare * wrong.moving / per_frame(boxes_.moving)) /
         2;
}

ChangeLogits Audit::weigh(const Mistakes& forecast) {
  constexpr double kLeastShare = 0.3;  // No record makes the gate deaf.
  foreseen_ = forecast;
  scaled_ = scaled(forecast.tracked, all_found_.tracked, all_foreseen_.tracked);
  scaled_ += scaled(forecast.untracked, all_found_.untracked, all_foreseen_.untracked);
  for (const auto kind : kKinds)
    expected_.*kind = std::max(scaled_.*kind + unforeseen_.*kind, scaled_.*kind * kLeastShare);
  const double now = loss(expected_);
  summed_loss_ += now;
  return {std::log(price_of_run(budget_)), std::log(std::max(gain_of_run(now, summed_loss_, ++age_), 1e-9))};
}

double Audit::entropy_threshold() const { return entropy_bits({0, std::max(usual_margin_ + caution_, 0.0)}); }

void Audit::end_frame(const BoxCounts& census, const BoxCounts& wrong) {
  constexpr double kFade = 1 - 1.0 / 1500;
  // A loss of twice the budget makes the gate e times as cautious in 2,000 frames.
  constexpr double kSteering = 0.0005, kLeastCaution = -0.4, kMostCaution = 5;
  frames_ = frames_ * kFade + 1;
  (boxes_ = boxes_ * kFade) += census;
  lifetime_boxes_ += census;
  lifetime_wrong_ += wrong;
  caution_ = std::clamp(caution_ + kSteering * (loss(wrong) / budget_ - 1), kLeastCaution, kMostCaution);
}

void Audit::skipped(const BoxCounts& census) {
  ++skipped_since_audit_;
  end_frame(census, expected_);
}

void Audit::checked(const BoxCounts& census, const Mistakes& found, bool by_chance) {
  constexpr double kFade = 0.99, kAllWell = 0.05, kLearningRate = 0.05;
  for (const auto part : {&Mistakes::tracked, &Mistakes::untracked}) {
    (all_found_.*part = all_found_.*part * kFade) += found.*part;
    (all_foreseen_.*part = all_foreseen_.*part * kFade) += foreseen_.*part;
  }
  for (const auto kind : kKinds) {
    const double error = std::min(found.tracked.*kind + found.untracked.*kind, 1.0) - scaled_.*kind;
    unforeseen_.*kind += ((scaled_.*kind < kAllWell ? error : 0) - unforeseen_.*kind) * kLearningRate;
  }
  if (by_chance) {
    skipped_since_audit_ = 0;
    next_audit_ = audit_gap(++audits_);
  }
  restarted(census);
}

void Audit::restarted(const BoxCounts& census) {
  age_ = 0;
  summed_loss_ = 0;
  end_frame(census, {});
}

}  // namespace offramp
