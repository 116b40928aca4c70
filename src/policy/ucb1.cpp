#include <cmath>

#include "offramp/learners.h"
#include "policy/policy_state.h"

namespace offramp {

UCB1::UCB1(double overhead, double c) : ExitPolicy(overhead), c_(checked("c", c, 0, 1e6)) {}

void UCB1::decide(Plan& plan) {
  const double log_t = std::log(static_cast<double>(plan.round + 1));
  // An arm whose first feedback is still on its way is as promising as a new one.
  const auto index = [&](int arm) {
    const double delay = delay_overhead() * whole_ways_[arm] / std::max(plays_[arm], 1.0);
    return counts_[arm] == 0 ? INFINITY : mean_rewards_[arm] - delay + c_ * std::sqrt(log_t / counts_[arm]);
  };
  int best = 0;
  for (int arm = 1; arm < kArms; ++arm) {
    if (index(arm) > index(best)) best = arm;
  }
  plan.thresholds.fill(arm_threshold(plan.round < kArms ? static_cast<int>(plan.round) : best));
}

void UCB1::learn(const Plan& plan, const Feedback& feedback) {
  const auto arm = std::lround(checked("the plan's threshold", plan.thresholds[0], 0, 1) * (kArms - 1));
  mean_rewards_[arm] += (reward(feedback.confidences) - mean_rewards_[arm]) / ++counts_[arm];
  plays_[arm] += 1;
  whole_ways_[arm] += std::ssize(feedback.confidences) > exit_count() ? 1 : 0;
}

void UCB1::visit(PolicyState& state) {
  state.setting("c", c_);
  state.learned("counts", counts_);
  state.learned("mean_rewards", mean_rewards_);
}

}  // namespace offramp
