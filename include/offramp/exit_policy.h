#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <filesystem>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace offramp {

inline constexpr int kMaxExits = 4;

/// How often an exit's answer was not the whole model's, in bins of its confidence.
struct Evidence {
  static constexpr int kBins = 48;
  std::array<double, kBins> seen{}, differed{};

  void add(double confidence, bool agrees);
};

/// What a policy knows of one early exit.
struct ExitInfo {
  double cost =
      0;  ///< Of getting here from the exit before, as a share of the whole model's time; 0 if unknown.
  double onward_cost = 1;  ///< The same for the next exit, or the last layer.
  Evidence evidence{};     ///< From the exit's training, if any.
};

/// A policy's decision for one input. Hand it back with the feedback, at any later time.
struct Plan {
  /// The input leaves at the first exit whose confidence reaches that exit's threshold.
  std::array<double, kMaxExits> thresholds{};
  /// The input goes on to the end all the same, so that the policy can check itself.
  bool audit = false;
  /// The exits cost more than they save at present. The caller may run the whole model alone, and then
  /// gives no feedback.
  bool bypass = false;
  int64_t round = 0;  ///< Counts from 0.

  bool leaves(int exit, double confidence) const { return !audit && confidence >= thresholds[exit]; }
};

/// What one input showed.
struct Feedback {
  /// Of each exit that it reached, and then of the last layer if it got there.
  std::span<const double> confidences;
  /// If it got there: whether each exit gave the last layer's answer. Only `AgreementPolicy` needs it.
  std::span<const bool> agrees{};
};

class PolicyState;

/// Decides when inputs leave a classifier. It sees only numbers, so it works with anybody's model.
/// Feedback may come from other threads, and the state may be saved meanwhile.
class ExitPolicy {
 public:
  virtual ~ExitPolicy() = default;

  /// Sets the exits that it decides for; at first there is one. `model` tells their models apart.
  /// `rounding_loss` is the share of the last layer's answers that the model's precision changes.
  /// A policy that has already played keeps what it learned, and refuses other exits.
  void attach(std::span<const ExitInfo> exits, const std::string& model = "", double rounding_loss = 0);

  Plan choose();
  /// Feedback may come late and in any order. If it is NaN, out of range or at odds with the plan,
  /// this throws `InputError` and learns nothing.
  void update(const Plan& plan, const Feedback& feedback);

  /// Writes the state atomically. After `load`, a policy makes exactly the choices that this one would have.
  void save(const std::filesystem::path& path) const;
  /// The file must come from the same kind of policy, with the same settings.
  void load(const std::filesystem::path& path);

  virtual std::string name() const = 0;
  /// The overhead `o`, if the policy plays for AdaEE's reward.
  std::optional<double> overhead() const { return overhead_; }
  /// What getting to the last layer costs at present on top of `overhead()`, such as the wait for a server.
  /// The learners keep what they learned apart from it, and so follow it at once. It is not saved.
  void set_delay_overhead(double overhead);
  double delay_overhead() const { return delay_overhead_; }
  /// Which of the exits that an input reached gives its answer: under AdaEE's reward the most confident,
  /// and otherwise the last.
  int answering_exit(std::span<const double> confidences) const;
  /// AdaEE's reward for an input that showed these confidences: the confidence that it gained after
  /// `exit`, less the overhead of the way that it went from there.
  double reward(std::span<const double> confidences, int exit = 0) const;

  int exit_count() const { return static_cast<int>(onward_shares_.size()); }
  int64_t rounds() const { return rounds_; }

 protected:
  explicit ExitPolicy(std::optional<double> overhead);

  /// Forgets everything, for these exits.
  virtual void start(std::span<const ExitInfo> /*exits*/) {}
  virtual void decide(Plan& plan) = 0;
  virtual void learn(const Plan& /*plan*/, const Feedback& /*feedback*/) {}
  /// Shows `state` each setting and each learned value, to be saved or loaded.
  virtual void visit(PolicyState& state) = 0;

  /// The share of the whole way after the first exit that lies between this exit and the next.
  double onward_share(int exit) const { return onward_shares_[exit]; }
  double rounding_loss() const { return rounding_loss_; }

 private:
  void visit_all(PolicyState& state);

  mutable std::mutex mutex_;
  std::optional<double> overhead_;
  std::vector<double> onward_shares_{1};
  std::string model_;
  double rounding_loss_ = 0;
  std::atomic<double> delay_overhead_ = 0;
  int64_t rounds_ = 0;
};

}  // namespace offramp
