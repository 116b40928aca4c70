#include "offramp/exit_policy.h"

#include <cmath>
#include <numeric>

#include "base/files.h"
#include "policy/policy_state.h"

namespace offramp {
namespace {

constexpr int kFormatVersion = 1;

}  // namespace

ExitPolicy::ExitPolicy(std::optional<double> overhead) : overhead_(overhead) {
  if (overhead) checked("the overhead", *overhead, 0, 1);
}

void ExitPolicy::attach(std::span<const ExitInfo> exits, const std::string& model, double rounding_loss) {
  const std::lock_guard lock(mutex_);
  rounding_loss_ = checked("the rounding loss", rounding_loss, 0, 1);
  checked("the number of exits", std::ssize(exits), 1, kMaxExits);
  std::vector<double> shares;
  for (const ExitInfo& exit : exits)
    shares.push_back(checked("an exit's onward cost", exit.onward_cost, 1e-9, 1e9));
  if (rounds_ > 0) {
    if (std::ssize(exits) != exit_count() || !(model == model_ || model.empty() || model_.empty())) {
      throw ModelError("the ", name(), " policy has learned the exits of another model; start a new one");
    }
    if (model_.empty()) model_ = model;
    return;
  }
  const double whole_way = std::reduce(shares.begin(), shares.end());
  for (double& share : shares) share /= whole_way;
  onward_shares_ = shares;
  model_ = model;
  start(exits);
}

void ExitPolicy::set_delay_overhead(double overhead) {
  delay_overhead_ = checked("the delay's overhead", overhead, 0, 1);
}

Plan ExitPolicy::choose() {
  const std::lock_guard lock(mutex_);
  Plan plan{.round = rounds_++};
  decide(plan);
  return plan;
}

void ExitPolicy::update(const Plan& plan, const Feedback& feedback) {
  const std::lock_guard lock(mutex_);
  const std::span<const double> confidences = feedback.confidences;
  for (const double confidence : confidences) checked("a confidence", confidence, 0, 1);
  if (plan.round < 0 || plan.round >= rounds_)
    throw InputError("this policy has not planned round ", plan.round);
  int reached = 0;
  while (reached < exit_count() && reached < std::ssize(confidences) &&
         !plan.leaves(reached, confidences[reached]))
    ++reached;
  if (std::ssize(confidences) != reached + 1) {
    throw InputError(
        "got ", confidences.size(), " confidences, but under its plan the input ",
        reached < std::ssize(confidences) ? concat("stops after ", reached + 1) : "goes on after those");
  }
  learn(plan, feedback);
}

int ExitPolicy::answering_exit(std::span<const double> confidences) const {
  const auto from_end =
      overhead_ ? std::max_element(confidences.rbegin(), confidences.rend()) : confidences.rbegin();
  return static_cast<int>(confidences.rend() - from_end) - 1;
}

double ExitPolicy::reward(std::span<const double> confidences, int exit) const {
  checked("the number of confidences", std::ssize(confidences), exit + 1, exit_count() + 1);
  const double best_before = *std::max_element(confidences.begin(), confidences.begin() + exit + 1);
  const double best = *std::max_element(confidences.begin(), confidences.end());
  const double way =
      std::reduce(onward_shares_.begin() + exit, onward_shares_.begin() + std::ssize(confidences) - 1);
  return best - best_before - overhead_.value_or(0) * way;
}

void ExitPolicy::visit_all(PolicyState& state) {
  state.setting("policy", name());
  state.setting("overhead", overhead_ ? Json(*overhead_) : Json());
  state.learned("model", model_);
  state.learned("onward_shares", onward_shares_);
  state.learned("rounds", rounds_);
  visit(state);
}

void ExitPolicy::save(const fs::path& path) const {
  const std::lock_guard lock(mutex_);
  Json stored = {{"format_version", kFormatVersion}};
  PolicyState state(stored, PolicyState::Mode::save, path);
  const_cast<ExitPolicy*>(this)->visit_all(state);  // In this mode it only reads.
  write_file(path, dump_json(stored) + "\n");
}

void ExitPolicy::load(const fs::path& path) {
  const std::lock_guard lock(mutex_);
  Json stored = read_json(path);
  reading_fields_of(path, [&] {
    check_format_version(stored, kFormatVersion, path);
    PolicyState trial(stored, PolicyState::Mode::check, path);
    visit_all(trial);
    const size_t exits = stored.at("onward_shares").size();
    if (exits < 1 || exits > kMaxExits || stored.at("rounds") < 0) {
      throw ModelError(path.string(), " is damaged: its counts are out of range");
    }
    if (!model_.empty() &&
        (std::ssize(stored.at("onward_shares")) != exit_count() ||
         !(stored.at("model") == model_ || stored.at("model").get<std::string>().empty()))) {
      throw ModelError(path.string(), " was learned on the exits of another model; use another state file");
    }
    PolicyState state(stored, PolicyState::Mode::load, path);
    visit_all(state);
  });
}

}  // namespace offramp
