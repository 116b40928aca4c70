// One decision and its feedback, for each policy.
#include <benchmark/benchmark.h>

#include <cmath>

#include "offramp/agreement_policy.h"
#include "offramp/learners.h"
#include "policy/chance.h"

namespace offramp {
namespace {

void decision(benchmark::State& state, ExitPolicy&& policy) {
  while (state.KeepRunning()) {
    const Plan plan = policy.choose();
    const std::array confidences{std::sqrt(chance(1, plan.round)), 0.9};
    const std::array agrees{chance(2, plan.round) < confidences[0]};
    policy.update(plan, {std::span(confidences).first(plan.leaves(0, confidences[0]) ? 1 : 2), agrees});
  }
}

BENCHMARK_CAPTURE(decision, ucb1, UCB1(0.1));
BENCHMARK_CAPTURE(decision, gain, GainLearner(0.1));
BENCHMARK_CAPTURE(decision, agreement, AgreementPolicy());

}  // namespace
}  // namespace offramp
