#pragma once

#include <memory>

#include "offramp/exit_policy.h"

// Policies for AdaEE's reward (Pacheco et al.), and its baselines.
namespace offramp {

/// The arms are the thresholds 0, 0.1, ..., 1.
inline constexpr int kArms = 11;
constexpr double arm_threshold(int arm) { return arm / 10.0; }

/// The published learner. With several exits, an arm is the threshold of them all.
class UCB1 : public ExitPolicy {
 public:
  explicit UCB1(double overhead, double c = 1);
  std::string name() const override { return "ucb1"; }

 private:
  void decide(Plan& plan) override;
  void learn(const Plan& plan, const Feedback& feedback) override;
  void visit(PolicyState& state) override;

  double c_;
  std::array<double, kArms> counts_{}, mean_rewards_{};
  std::array<double, kArms> plays_{}, whole_ways_{};  // Since it was made or loaded: what a delay weighs on.
};

/// The default learner. A threshold's reward is the sum of the gains of going on in the bins of confidence
/// below it, so one input that goes on informs every threshold. It estimates each bin's gain optimistically,
/// for each exit, and starts afresh when the inputs change.
class GainLearner : public ExitPolicy {
 public:
  explicit GainLearner(double overhead);
  std::string name() const override { return "gain"; }

  /// How many sudden changes it has noticed.
  int64_t changes() const { return changes_; }

 private:
  /// Sums over the inputs whose confidence at one exit lay between two neighbouring arms.
  struct Bin {
    double arrivals = 0, headroom = 0;          // Of all of them. The headroom is 1 - confidence.
    double trials = 0, gains = 0, squares = 0;  // Of those that went on.
  };

  /// Page's two-sided CUSUM test, for a small and for a large shift in the mean of one number.
  struct ShiftTest {
    double count = 0, mean = 0, scatter = 0;
    std::array<double, 4> sums{};
    bool shifted(double value);
  };

  void decide(Plan& plan) override;
  void learn(const Plan& plan, const Feedback& feedback) override;
  void visit(PolicyState& state) override;
  double optimistic_gain(const Bin& bin, int exit, double log_rounds) const;

  std::array<std::array<Bin, kArms - 1>, kMaxExits> bins_{};
  ShiftTest confidence_test_, gain_test_;
  int64_t first_round_ = 0;  // Of the present context.
  int64_t changes_ = 0;
};

class FixedThreshold : public ExitPolicy {
 public:
  /// With an overhead it is the paper's baseline, and answers as the paper does.
  explicit FixedThreshold(double threshold, std::optional<double> overhead = {});
  std::string name() const override { return "fixed"; }

 private:
  void decide(Plan& plan) override { plan.thresholds.fill(threshold_); }
  void visit(PolicyState& state) override;

  double threshold_;
};

/// A random arm each round.
class RandomThreshold : public ExitPolicy {
 public:
  explicit RandomThreshold(double overhead, uint64_t seed = 0) : ExitPolicy(overhead), seed_(seed) {}
  std::string name() const override { return "random"; }

 private:
  void decide(Plan& plan) override;
  void visit(PolicyState& state) override;

  uint64_t seed_;
};

inline constexpr const char* kDefaultLearner = "gain";

/// "gain", "ucb1", "random", or "fixed" for the paper's 0.8.
std::shared_ptr<ExitPolicy> make_learner(const std::string& name, double overhead, uint64_t seed = 0);

}  // namespace offramp
