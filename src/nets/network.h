#pragma once

#include <ATen/core/Tensor.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "offramp/box.h"
#include "offramp/frame.h"

namespace offramp {

/// A chain of stages that a pass can stop after and resume from.
class Backbone {
 public:
  struct Stage {
    int64_t channels;         ///< Of its output.
    std::string fingerprint;  ///< Of the weights of this stage and all before it.
  };

  virtual ~Backbone() = default;
  virtual at::Tensor run_stage(int stage, const at::Tensor& input) const = 0;
  const std::vector<Stage>& stages() const { return stages_; }

 protected:
  std::vector<Stage> stages_;
};

/// The part of a detector that follows the backbone.
class DetectorHead {
 public:
  virtual ~DetectorHead() = default;
  /// `features` has every stage's output for one image. Boxes are in the pixels of the input, unclipped.
  virtual std::vector<Detection> detect(std::span<const at::Tensor> features, Size input) const = 0;
  virtual int class_count() const = 0;
};

struct Network {
  std::unique_ptr<const Backbone> backbone;
  std::unique_ptr<const DetectorHead> detector{};
};

}  // namespace offramp
