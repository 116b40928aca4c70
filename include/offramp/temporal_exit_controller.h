#pragma once

#include <functional>
#include <optional>

namespace offramp {

struct ChangeLogits {
  double unchanged = 0;
  double changed = 0;
};

/// The entropy of the softmax of two logits, in bits: 0 when sure, 1 at even odds.
double entropy_bits(ChangeLogits logits);

/// The TEEM paper's entropy gate for one stream, on anybody's logits.
class TemporalExitController {
 public:
  static constexpr double kEntropyThreshold = 0.97;
  static constexpr double kMaxAge = 5;

  enum class Decision { reuse, detect, go_on };

  /// Stored detections are never reused once they are `max_age` seconds old.
  explicit TemporalExitController(double entropy_threshold = kEntropyThreshold, double max_age = kMaxAge);

  /// What one exit's answer means.
  Decision decide(ChangeLogits logits) const;

  /// Gates the frame at `time`, calling `ask(0)`, `ask(1)`, ... only as far as needed. `ask` returns
  /// nothing when there is no such exit. The result is the exit at which to reuse the stored detections.
  /// When it is empty the caller runs the whole detector, and this frame is the new reference.
  std::optional<int> step(double time, const std::function<std::optional<ChangeLogits>(int exit)>& ask);

  /// Forgets the reference, so that the next frame is detected.
  void reset() { reference_time_.reset(); }

  double entropy_threshold() const { return entropy_threshold_; }
  void set_entropy_threshold(double bits);
  double max_age() const { return max_age_; }

 private:
  double entropy_threshold_;
  double max_age_;
  std::optional<double> reference_time_;
};

}  // namespace offramp
