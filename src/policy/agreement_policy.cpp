#include "offramp/agreement_policy.h"

#include <Eigen/Dense>
#include <cmath>
#include <numeric>

#include "policy/chance.h"
#include "policy/policy_state.h"

namespace offramp {
namespace {

// The bins are equal steps in the log-odds of the confidence.
constexpr double kLowestOdds = -5;
constexpr double kBinWidth = 0.35;
constexpr double kHighestOdds = kLowestOdds + kBinWidth * Evidence::kBins;

constexpr double kSpentShare = 0.8;  // The rest of the budget is a margin for chance and for a wrong curve.
constexpr double kPricePerCredit = 0.4;  // The largest risk taken, for each unit of credit.
constexpr double kMostSaved =
    35;  // Inputs' worth of credit: an easy stretch must not pay for a run of wrong answers.
constexpr double kMemory = 6000;         // Memories are in inputs.
constexpr double kTrainingWeight = 500;  // Evidence from training counts as at most this many inputs.
constexpr double kAuditShare = 0.02;
constexpr double kFirstAudits =
    5;  // So many are certain, and input n is audited with a chance of this over n.
constexpr double kAlarmShare = 0.25;
constexpr double kAlarmMemory = 100;
constexpr double kRecentMemory = 500;
// While exits clearly lose time, only some inputs try them.
constexpr double kLosingCost = 1.12;
constexpr int kProbeInterval = 6;
constexpr double kCostMemory = 100;
constexpr double kNever = 2;

double log_odds(double chance) { return std::log(chance / (1 - chance)); }
double logistic(double odds) { return 1 / (1 + std::exp(-odds)); }
double odds_of(double confidence) { return std::clamp(log_odds(confidence), kLowestOdds, kHighestOdds); }

void fade(Evidence& evidence, double factor) {
  for (int bin = 0; bin < Evidence::kBins; ++bin) {
    evidence.seen[bin] *= factor;
    evidence.differed[bin] *= factor;
  }
}

}  // namespace

void Evidence::add(double confidence, bool agrees) {
  const int bin = std::min(static_cast<int>((odds_of(confidence) - kLowestOdds) / kBinWidth), kBins - 1);
  seen[bin] += 1;
  differed[bin] += agrees ? 0 : 1;
}

// Logistic regression. Its prior is a flat line at even odds, so that without evidence nothing leaves.
void AgreementPolicy::RiskCurve::fit() {
  const Eigen::Vector2d prior(0.5, 8);
  Eigen::Vector2d line(intercept, slope);
  for (int iteration = 0; iteration < 50; ++iteration) {
    Eigen::Vector2d gradient = prior.cwiseProduct(line);
    Eigen::Matrix2d curvature = prior.asDiagonal();
    for (int bin = 0; bin < Evidence::kBins; ++bin) {
      if (evidence.seen[bin] <= 0) continue;
      const Eigen::Vector2d point(1, kLowestOdds + (bin + 0.5) * kBinWidth);
      const double expected = logistic(line.dot(point));
      gradient += (evidence.seen[bin] * expected - evidence.differed[bin]) * point;
      curvature += evidence.seen[bin] * expected * (1 - expected) * point * point.transpose();
    }
    const Eigen::Vector2d step = curvature.inverse() * gradient;
    line -= step / std::max(1.0, 2 * step.norm());  // Newton's method overshoots from afar.
    if (step.norm() < 1e-3) break;
  }
  intercept = line[0];
  slope = line[1];
  unfitted = 0;
}

double AgreementPolicy::RiskCurve::risk(double confidence) const {
  return logistic(intercept + std::min(slope, 0.0) * odds_of(confidence));
}

double AgreementPolicy::RiskCurve::threshold(double highest_risk) const {
  if (highest_risk < risk(1)) return kNever;
  return highest_risk >= risk(0) ? 0 : logistic((log_odds(highest_risk) - intercept) / slope);
}

AgreementPolicy::AgreementPolicy(double agreement, uint64_t seed)
    : ExitPolicy(std::nullopt), agreement_(checked("the agreement", agreement, 0.5, 1)), seed_(seed) {}

void AgreementPolicy::start(std::span<const ExitInfo> exits) {
  curves_ = {};
  costs_ = {exits[0].cost};
  for (size_t exit = 0; exit < exits.size(); ++exit) {
    costs_[exit + 1] = exits[0].cost > 0 ? costs_[exit] + exits[exit].onward_cost : 0;
    Evidence& evidence = curves_[exit].evidence = exits[exit].evidence;
    fade(evidence, kTrainingWeight /
                       std::max(kTrainingWeight, std::reduce(evidence.seen.begin(), evidence.seen.end())));
    curves_[exit].fit();
  }
}

/// By what factor the audits say that the curves are too hopeful.
double AgreementPolicy::underestimate() const {
  constexpr double kLasting = 4;  // Each ratio starts as if this many had been both expected and found.
  constexpr double kRecent = 2;
  return std::max({1.0, (lasting_.found + kLasting) / (lasting_.expected + kLasting),
                   (recent_.found + kRecent) / (recent_.expected + kRecent)});
}

void AgreementPolicy::decide(Plan& plan) {
  const double price = kPricePerCredit * credit_ / underestimate();
  double saving = 1;
  for (int exit = 0; exit < exit_count(); ++exit) {
    plan.thresholds[exit] = curves_[exit].threshold(price * saving);
    saving -= onward_share(exit);
  }
  const double audit_share =
      std::max(kAuditShare, kFirstAudits / static_cast<double>(plan.round + 1)) + alarm_;
  plan.audit = chance(~seed_, plan.round) < audit_share;
  plan.bypass = mean_cost_ > kLosingCost && plan.round % kProbeInterval != 0;
}

void AgreementPolicy::learn(const Plan& plan, const Feedback& feedback) {
  constexpr double kLastingMemory = 200000;
  const std::span<const double> confidences = feedback.confidences;
  const bool whole = std::ssize(confidences) > exit_count();
  if (whole && std::ssize(feedback.agrees) != exit_count()) {
    throw InputError(
        "the agreement policy needs to know, for each exit, whether it gave the last layer's answer");
  }
  int chosen = 0;  // The exit that answered, or that would have but for the audit.
  while (chosen < exit_count() && confidences[chosen] < plan.thresholds[chosen]) ++chosen;
  const double risk = chosen < exit_count() ? curves_[chosen].risk(confidences[chosen]) : 0;

  const double spent = whole ? 0 : std::min(1.0, risk * underestimate());
  const double budget = std::max(0.0, 1 - agreement_ - rounding_loss());
  credit_ = std::min(kMostSaved * budget, credit_ + kSpentShare * budget - spent);
  spent_ += spent;
  ++answers_;
  mean_cost_ += (costs_[confidences.size() - 1] - mean_cost_) / kCostMemory;
  alarm_ *= 1 - 1 / kAlarmMemory;
  const bool audited = whole && chosen < exit_count();
  const double found = audited && !feedback.agrees[chosen] ? 1 : 0;
  for (auto [surprise, memory] : {std::pair(&lasting_, kLastingMemory), std::pair(&recent_, kRecentMemory)}) {
    surprise->found = surprise->found * (1 - 1 / memory) + found;
    surprise->expected = surprise->expected * (1 - 1 / memory) + (audited ? risk : 0);
  }
  audits_ += audited ? 1 : 0;
  // The differences that the curve foresees must not keep the alarm going.
  if (audited) alarm_ = std::clamp(alarm_ + (found - 3 * risk) * kAlarmShare, 0.0, 1.0);

  for (int exit = 0; exit < exit_count(); ++exit) {
    RiskCurve& curve = curves_[exit];
    // An exit's curve is for the inputs that reach it.
    if (whole && exit <= chosen) curve.evidence.add(confidences[exit], feedback.agrees[exit]);
    constexpr double kInputsPerFit = 32;
    if (++curve.unfitted < std::min(kInputsPerFit, static_cast<double>(answers_) / 8)) continue;
    fade(curve.evidence, std::exp(-curve.unfitted / kMemory));
    curve.fit();
  }
}

double AgreementPolicy::estimated_agreement() const {
  return std::max(0.0, 1 - rounding_loss() - (answers_ == 0 ? 0 : spent_ / static_cast<double>(answers_)));
}

void AgreementPolicy::visit(PolicyState& state) {
  state.setting("agreement", agreement_);
  state.learned("seed", seed_);
  state.learned("costs", std::tie(costs_, mean_cost_));
  for (int exit = 0; exit < kMaxExits; ++exit) {
    RiskCurve& curve = curves_[exit];
    state.learned(concat("exit", exit, ".evidence"), std::tie(curve.evidence.seen, curve.evidence.differed));
    state.learned(concat("exit", exit, ".curve"), std::tie(curve.intercept, curve.slope, curve.unfitted));
  }
  state.learned("surprise", std::tie(lasting_.found, lasting_.expected, recent_.found, recent_.expected));
  state.learned("ledger", std::tie(credit_, alarm_, spent_, answers_, audits_));
}

}  // namespace offramp
