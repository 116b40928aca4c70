#include <algorithm>
#include <map>

#include "offramp/error.h"
#include "offramp/learners.h"
#include "offramp/trace.h"
#include "policy/chance.h"

namespace offramp {
namespace {

/// The confidences that an input shows under a plan.
std::span<const double> shown(const Trace& trace, const Trace::Row& row, const Plan& plan) {
  int exit = 0;
  while (exit < trace.exits && !plan.leaves(exit, row.confidences[exit])) ++exit;
  return std::span(row.confidences).first(exit + 1);
}

/// With the delay that an input pays if it gets to the last layer.
double reward_of(const ExitPolicy& policy, std::span<const double> confidences) {
  const bool delayed = policy.overhead() && std::ssize(confidences) > policy.exit_count();
  return policy.reward(confidences) - (delayed ? policy.delay_overhead() : 0);
}

/// The mean reward over a trace of any fixed thresholds.
class MeanRewards {
 public:
  MeanRewards(const ExitPolicy& policy, const Trace& trace) : policy_(policy), trace_(trace) {}

  double of(Plan plan) {
    std::fill(plan.thresholds.begin() + trace_.exits, plan.thresholds.end(), 0);
    const auto [entry, is_new] = known_.try_emplace(plan.thresholds);
    if (is_new) {
      for (const Trace::Row& row : trace_.rows) entry->second += reward_of(policy_, shown(trace_, row, plan));
      entry->second /= static_cast<double>(trace_.rows.size());
    }
    return entry->second;
  }

  /// Tries every arm at every exit. Of equally good ones it takes the lowest.
  Plan best(const Progress& progress) {
    int combinations = 1;
    for (int exit = 0; exit < trace_.exits; ++exit) combinations *= kArms;
    Plan best;
    for (int combination = 0; combination < combinations; ++combination) {
      progress("finding the best thresholds", combination, combinations);
      Plan plan;
      for (int exit = 0, rest = combination; exit < trace_.exits; ++exit, rest /= kArms) {
        plan.thresholds[exit] = arm_threshold(rest % kArms);
      }
      if (of(plan) > of(best)) best = plan;
    }
    return best;
  }

 private:
  const ExitPolicy& policy_;
  const Trace& trace_;
  std::map<std::array<double, kMaxExits>, double> known_;
};

}  // namespace

ReplayResult replay(ExitPolicy& policy, const Trace& trace, const ReplayOptions& options) {
  checked("the number of rounds", options.rounds, 1, options.keep_rounds ? 100'000'000 : 10'000'000'000);
  checked("the number of exits", trace.exits, 1, kMaxExits);
  checked("the batch", options.batch, 1, 1000000);
  if (trace.rows.empty()) throw InputError("the trace is empty");
  if (policy.exit_count() != trace.exits) policy.attach(std::vector<ExitInfo>(trace.exits));
  const bool rewarded = policy.overhead().has_value();
  MeanRewards mean_rewards(policy, trace);
  ReplayResult result;
  if (rewarded) {
    const Plan best = mean_rewards.best(options.progress);
    result.best_thresholds.assign(best.thresholds.begin(), best.thresholds.begin() + trace.exits);
    result.best_reward = mean_rewards.of(best);
  }

  double correct = 0, agreed = 0;
  std::vector<Plan> plans(options.batch);
  for (int64_t round = 0; round < options.rounds; ++round) {
    if (round % 65536 == 0) options.progress("replaying", round, options.rounds);
    if (round % options.batch == 0) {
      std::generate_n(plans.begin(), std::min<int64_t>(options.batch, options.rounds - round),
                      [&] { return policy.choose(); });
    }
    const Plan& plan = plans[round % options.batch];
    const auto drawn =
        static_cast<size_t>(chance(options.seed, plan.round) * static_cast<double>(trace.rows.size()));
    const Trace::Row& row = trace.rows[options.in_order ? round % trace.rows.size() : drawn];
    const std::span<const double> confidences = shown(trace, row, plan);
    const int stopped = plan.bypass ? trace.exits : static_cast<int>(confidences.size()) - 1;
    if (!plan.bypass)
      policy.update(plan,
                    {confidences,
                     std::span(row.agrees).first(trace.has_agrees && stopped == trace.exits ? stopped : 0)});

    const int answering = plan.bypass ? trace.exits : policy.answering_exit(confidences);
    const double regret = rewarded ? result.best_reward - mean_rewards.of(plan) : 0;
    result.regret += regret;
    result.mean_reward += reward_of(policy, confidences);
    result.exit_rate += stopped < trace.exits ? 1 : 0;
    correct += row.correct[answering] ? 1 : 0;
    agreed += row.agrees[answering] ? 1 : 0;
    if (options.keep_rounds) {
      result.history.push_back(
          {plan.thresholds[0], regret, stopped, row.correct[answering], row.agrees[answering]});
    }
  }
  const auto rounds = static_cast<double>(options.rounds);
  result.mean_reward /= rounds;
  result.exit_rate /= rounds;
  if (trace.has_correct) result.accuracy = correct / rounds;
  if (trace.has_agrees) result.agreement = agreed / rounds;
  return result;
}

}  // namespace offramp
