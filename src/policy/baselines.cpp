#include "offramp/learners.h"
#include "policy/chance.h"
#include "policy/policy_state.h"

namespace offramp {

FixedThreshold::FixedThreshold(double threshold, std::optional<double> overhead)
    : ExitPolicy(overhead), threshold_(checked("the threshold", threshold, 0, 1)) {}

void FixedThreshold::visit(PolicyState& state) { state.setting("threshold", threshold_); }

// The complement keeps these draws apart from those of a replay with the same seed.
void RandomThreshold::decide(Plan& plan) {
  plan.thresholds.fill(arm_threshold(static_cast<int>(chance(~seed_, plan.round) * kArms)));
}

void RandomThreshold::visit(PolicyState& state) { state.learned("seed", seed_); }

std::shared_ptr<ExitPolicy> make_learner(const std::string& name, double overhead, uint64_t seed) {
  constexpr double kPapersThreshold = 0.8;
  if (name == "gain") return std::make_shared<GainLearner>(overhead);
  if (name == "ucb1") return std::make_shared<UCB1>(overhead);
  if (name == "random") return std::make_shared<RandomThreshold>(overhead, seed);
  if (name == "fixed") return std::make_shared<FixedThreshold>(kPapersThreshold, overhead);
  throw InputError("there is no learner '", name, "'; expected gain, ucb1, random or fixed");
}

}  // namespace offramp
