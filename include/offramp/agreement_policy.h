#pragma once

#include "offramp/exit_policy.h"

namespace offramp {

/// Exits as early as it can while giving the whole model's answer on a chosen share of inputs. It needs no
/// labels.
///
/// Every input earns 1 - agreement of credit, and an early answer spends its risk of differing. The risk of
/// each confidence is learned from the inputs that go on, and checked on a random share of those that would
/// not.
class AgreementPolicy : public ExitPolicy {
 public:
  static constexpr double kAgreement = 0.99;

  explicit AgreementPolicy(double agreement = kAgreement, uint64_t seed = 0);
  std::string name() const override { return "agreement"; }

  double agreement() const { return agreement_; }
  /// Its own estimate of the share of answers so far that are the whole model's.
  double estimated_agreement() const;
  int64_t audits() const { return audits_; }

 private:
  /// The log-odds of differing, as a line over the log-odds of the confidence.
  struct RiskCurve {
    Evidence evidence;
    double intercept = 0, slope = 0;
    double unfitted = 0;  // Inputs seen since the last fit.

    void fit();
    double risk(double confidence) const;
    double threshold(double risk) const;
  };

  /// Differences found by audits against those expected, both fading.
  struct Surprise {
    double found = 0, expected = 0;
  };

  void start(std::span<const ExitInfo> exits) override;
  void decide(Plan& plan) override;
  void learn(const Plan& plan, const Feedback& feedback) override;
  void visit(PolicyState& state) override;
  double underestimate() const;

  double agreement_;
  uint64_t seed_;
  std::array<RiskCurve, kMaxExits> curves_{};
  Surprise lasting_, recent_;
  double credit_ = 0;
  double alarm_ = 0;  // An extra share of audits, after one found a difference.
  double spent_ = 0;
  std::array<double, kMaxExits + 1>
      costs_{};  // Of an input that stops at each exit, as a share of the whole model's.
  double mean_cost_ = 0;
  int64_t answers_ = 0;
  int64_t audits_ = 0;
};

}  // namespace offramp
