#pragma once

#include <ATen/core/Tensor.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backends/native/ops/backend.h"
#include "backends/native/ops/preprocess.h"
#include "offramp/box.h"

namespace offramp {

/// The input's pixels to one place in the output of a detector's first stage. Each later stage doubles it.
inline constexpr int64_t kFinestStride = 4;

/// A chain of stages that a pass can stop after and resume from.
class Backbone {
 public:
  struct Stage {
    int64_t channels;         ///< Of its output.
    std::string fingerprint;  ///< Of the weights of this stage and all before it.
    int64_t stride;           ///< Pixels of the input to one place of its output.
  };

  virtual ~Backbone() = default;
  virtual at::Tensor run_stage(int stage, const at::Tensor& input) const = 0;
  /// From `first` to `last`, keeping nothing in between.
  virtual at::Tensor run_stages(int first, int last, const at::Tensor& input) const;
  const std::vector<Stage>& stages() const { return stages_; }

 protected:
  std::vector<Stage> stages_;
};

/// Moves inputs to the GPU, and runs the stages there as CUDA graphs.
std::unique_ptr<const Backbone> on_cuda(std::unique_ptr<const Backbone> layers, const Backend& backend);

/// The part of a detector that follows the backbone.
class DetectorHead {
 public:
  virtual ~DetectorHead() = default;
  /// `features` has every stage's output for one image. Boxes are in the pixels of the input, unclipped.
  virtual std::vector<Detection> detect(std::span<const at::Tensor> features, Size input) const = 0;
  virtual int class_count() const = 0;
  /// How a frame becomes an input with this short side.
  virtual Resampling resampling(Size frame, int short_side) const = 0;
};

/// What the exits of a classifier need to know of its architecture.
struct ClassifierLayout {
  std::string layer;               ///< The name of the last, linear layer.
  std::string library;             ///< "timm" or "torchvision", if the tensor names tell.
  std::vector<int> branch_stages;  ///< Where branches are worth trying; the AdaEE paper's place comes first.
  std::vector<int> middle_stages;  ///< Late ones that still say where things are.
};

/// A detector or a classifier.
struct Network {
  std::unique_ptr<const Backbone> backbone;
  std::unique_ptr<const DetectorHead> detector{};
  std::optional<ClassifierLayout> classifier{};
};

}  // namespace offramp
