#include <cmath>

#include "offramp/learners.h"
#include "policy/policy_state.h"

namespace offramp {
namespace {

/// The highest arm at which this confidence leaves.
int bin_of(double confidence) {
  const int bin = static_cast<int>(confidence * (kArms - 1));
  return confidence < arm_threshold(bin) ? bin - 1 : bin;  // The product may have rounded up.
}

}  // namespace

GainLearner::GainLearner(double overhead) : ExitPolicy(overhead) {}

// An empirical Bernstein bound, with constants well below those that its proof needs. No input can gain more
// than its headroom, which settles the top bins without a single trial.
double GainLearner::optimistic_gain(const Bin& bin, int exit, double log_rounds) const {
  constexpr double kVarianceWeight = 0.3;
  constexpr double kRangeWeight = 0.12;
  constexpr double kLeastTrials = 2.5;
  constexpr double kLogRoundsOfHaste = 6;  // For some 400 rounds after a change, settling fast matters more.
  const double headroom = bin.headroom / bin.arrivals;
  const double ceiling = headroom - overhead().value_or(0) * onward_share(exit);
  // Gains are skewed, so a few poor trials must not close a bin for good.
  if (bin.trials < kLeastTrials * (log_rounds - kLogRoundsOfHaste)) return ceiling;
  const double mean = bin.gains / bin.trials;
  const double variance = std::max(0.0, bin.squares / bin.trials - mean * mean);
  const double doubt = log_rounds / bin.trials;
  return std::min(ceiling,
                  mean + std::sqrt(kVarianceWeight * variance * doubt) + kRangeWeight * headroom * doubt);
}

void GainLearner::decide(Plan& plan) {
  const double log_rounds = std::log(static_cast<double>(plan.round - first_round_ + 2));
  for (int exit = 0; exit < exit_count(); ++exit) {
    const double delay = exit + 1 == exit_count() ? delay_overhead() : 0;
    int best_arm = 0;
    double value = 0;
    double best_value = 0;
    for (int arm = 1; arm < kArms; ++arm) {
      const Bin& below = bins_[exit][arm - 1];
      // A bin that no input has reached yet counts as one input in its middle.
      const Bin bin = below.arrivals > 0 ? below : Bin{.arrivals = 1, .headroom = 1.05 - arm_threshold(arm)};
      value += bin.arrivals * (optimistic_gain(bin, exit, log_rounds) - delay);
      if (value > best_value) {
        best_value = value;
        best_arm = arm;
      }
    }
    plan.thresholds[exit] = arm_threshold(best_arm);
  }
}

void GainLearner::learn(const Plan& plan, const Feedback& feedback) {
  constexpr double kTrialsToKnowAGain = 30;
  if (plan.round < first_round_) return;  // Late news of the context before.
  const std::span<const double> confidences = feedback.confidences;
  bool changed = confidence_test_.shifted(confidences[0]);
  double best = 0;
  for (int exit = 0; exit < std::min<int>(exit_count(), std::ssize(confidences)); ++exit) {
    best = std::max(best, confidences[exit]);
    if (confidences[exit] == 1) break;  // It leaves under every arm.
    Bin& bin = bins_[exit][bin_of(confidences[exit])];
    bin.arrivals += 1;
    bin.headroom += 1 - best;
    if (exit + 1 == std::ssize(confidences)) break;
    const double gain = reward(confidences, exit);
    // With more exits, the gain also moves as the later thresholds are learned; only the last one's is
    // steady.
    if (exit + 1 == exit_count() && bin.trials >= kTrialsToKnowAGain) {
      changed = gain_test_.shifted(gain - bin.gains / bin.trials) || changed;
    }
    bin.trials += 1;
    bin.gains += gain;
    bin.squares += gain * gain;
  }
  if (!changed) return;
  bins_ = {};
  confidence_test_ = gain_test_ = {};
  first_round_ = plan.round;
  ++changes_;
}

bool GainLearner::ShiftTest::shifted(double value) {
  constexpr double kWarmUp = 100;
  constexpr double kShifts[] = {0.2, -0.2, 0.8, -0.8};  // In standard deviations.
  constexpr double kAlarm = 17;                         // A log-likelihood ratio.
  constexpr double kLargestScore = 4;                   // Confidences have a long tail.
  bool alarm = false;
  if (count >= kWarmUp) {
    const double score =
        std::clamp((value - mean) / std::sqrt(scatter / count + 1e-6), -kLargestScore, kLargestScore);
    for (size_t test = 0; test < sums.size(); ++test) {
      sums[test] = std::max(0.0, sums[test] + kShifts[test] * (score - kShifts[test] / 2));
      alarm = alarm || sums[test] > kAlarm;
    }
  }
  const double surprise = value - mean;
  mean += surprise / ++count;
  scatter += surprise * (value - mean);
  return alarm;
}

void GainLearner::visit(PolicyState& state) {
  for (int exit = 0; exit < kMaxExits; ++exit) {
    for (int index = 0; index < kArms - 1; ++index) {
      Bin& bin = bins_[exit][index];
      state.learned(concat("exit", exit, ".bin", index),
                    std::tie(bin.arrivals, bin.headroom, bin.trials, bin.gains, bin.squares));
    }
  }
  for (auto [name, test] :
       {std::pair("confidence_test", &confidence_test_), std::pair("gain_test", &gain_test_)}) {
    state.learned(name, std::tie(test->count, test->mean, test->scatter, test->sums));
  }
  state.learned("first_round", first_round_);
  state.learned("changes", changes_);
}

}  // namespace offramp
