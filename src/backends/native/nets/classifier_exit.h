#pragma once

#include <map>
#include <set>

#include "backends/native/nets/network.h"
#include "backends/native/nets/read_layers.h"
#include "backends/native/ops/preprocess.h"
#include "base/json.h"
#include "offramp/exit_policy.h"

namespace offramp {

/// How a classifier turns a picture into its square input.
struct CentreCrop {
  int size = 224;
  double share = 0.875;  ///< Of the resized short side.
  Interpolation interpolation = Interpolation::bicubic;
  Normalisation normalisation{};

  int resized_side(int input_size) const { return static_cast<int>(input_size / share); }
  /// A JPEG's own reduction is a coarser filter than ours, so it stops well above the size that we resize to.
  int decoding_size() const { return resized_side(size) * 5 / 4; }
  /// [N, 3, input_size, input_size]
  at::Tensor operator()(std::span<const FrameView> pictures, int input_size) const;
  at::Tensor operator()(const FrameView& picture, int input_size) const {
    return (*this)({&picture, 1}, input_size);
  }
};

/// One stage's output, averaged over each cell of a square grid.
struct Tap {
  int stage;
  int grid = 1;
};

/// Where an exit looks. A branch reads early stages of the pass at the model's own size. A glance reads a
/// pass of its own over a smaller picture.
struct ExitSite {
  std::string name;
  int size;
  std::vector<Tap> taps;

  int last_stage() const;
};

/// An early exit, or the last layer.
struct ClassifierExit {
  ExitSite site;
  std::shared_ptr<const Linear> linear;
  double temperature = 1;
  double cost = 1;  ///< Of getting here from the exit before, as a share of the whole model's time.
  Evidence evidence{};
};

/// What a policy needs to know of these exits, the last of which is the last layer.
std::vector<ExitInfo> exit_infos(std::span<const ClassifierExit> exits);

/// A linear layer, with the batch norm before it folded in if there is one.
Linear read_exit_layer(const Weights& weights, int64_t features, const Backend& backend);

int64_t feature_count(const ExitSite& site, const Backbone& backbone);

/// One input's way through a classifier. It runs only the stages that the exits asked for so far need.
class ClassifierPass {
 public:
  /// `input_at(size)` gives the [N, 3, size, size] input. The pass keeps the outputs of the stages in `kept`,
  /// which must outlive it, or of all.
  ClassifierPass(const Backbone& backbone, std::function<at::Tensor(int size)> input_at,
                 const std::set<int>* kept = nullptr)
      : backbone_(backbone), input_at_(std::move(input_at)), kept_(kept) {}
  /// A pass whose stages have all run.
  ClassifierPass(const Backbone& backbone, int size, std::vector<at::Tensor> features)
      : backbone_(backbone), features_{{size, std::move(features)}} {}

  /// Goes on with only these inputs of the batch. `input_at` must then give only those too.
  void keep_rows(const std::vector<int64_t>& rows);

  /// The last stage that has run at this size, or -1, and its output.
  std::pair<int, at::Tensor> furthest(int size) const;
  /// Takes over a pass that has come this far elsewhere.
  void resume(int size, int stage, at::Tensor maps);

  /// [N, C, H, W]
  const at::Tensor& maps(int size, int stage);
  /// [N, features]
  at::Tensor pooled(const ExitSite& site);
  /// [N, classes], in f32 on the CPU.
  at::Tensor logits(const ClassifierExit& exit);

 private:
  const Backbone& backbone_;
  std::function<at::Tensor(int)> input_at_;
  const std::set<int>* kept_ = nullptr;
  std::map<int, std::vector<at::Tensor>> features_;  // By input size.
};

}  // namespace offramp
