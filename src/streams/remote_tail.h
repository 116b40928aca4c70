#pragma once

#include <chrono>

#include "offramp/classifier.h"

namespace offramp {

struct Prediction {
  int class_id = -1;
  double confidence = 0;
};

/// From one input's logits. Throws `ModelError`, naming `model`, if they hold NaN.
Prediction prediction_of(std::span<const float> logits, const std::string& model);

/// An input that has come to the last layer.
struct Handover {
  const Picture& picture;
  const ClassifierModel::Pass& pass;  ///< With the work done so far.
  int64_t row;                        ///< In that.
};

struct RemotePrediction {
  Prediction prediction{};
  std::string failure{};  ///< Why there is none, as `Classification::fallback` says it.
};

/// Something elsewhere that runs the rest of a classifier.
class RemoteTail {
 public:
  virtual ~RemoteTail() = default;

  /// Throws if the other side refuses this model.
  virtual void attach(const Model& model) = 0;
  /// Returns at once. `receive` is called once, on any thread, and by the deadline. Any thread may ask.
  virtual void ask(const Handover& input, std::function<void(RemotePrediction)> receive) = 0;

  /// In seconds.
  virtual double deadline() const = 0;
  /// How long an answer takes at present; nothing while the other side is gone.
  virtual std::optional<double> delay() const = 0;
  /// Passes on, on this thread, any warning that has come up.
  virtual void report() = 0;
};

}  // namespace offramp
