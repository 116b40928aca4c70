#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "offramp/box.h"
#include "offramp/engine.h"
#include "offramp/frame.h"
#include "offramp/progress.h"

// Only callers that drive the stages themselves need LibTorch's headers.
namespace at {
class Tensor;
}

namespace offramp {

inline constexpr const char* kDefaultDetector = "detr_resnet50";
inline constexpr const char* kDefaultClassifier = "mobilenet_v2";

/// What results call the exit when the whole model ran.
inline constexpr const char* kFullExit = "full";

inline constexpr int kDefaultDetectorSize = 480;
inline constexpr int kMinInputSize = 32;
inline constexpr int kMaxInputSize = 2160;

/// Throws `InputError` unless `size` is a short side within those limits.
void check_input_size(int size);

struct LoadOptions {
  Precision precision = Precision::automatic;
  Engine engine = Engine::tuned;
  int threads = 0;  ///< For preparing the weights; 0 means LibTorch's current count.
  Progress progress = ignore_progress;
  /// How many regions Faster R-CNN looks at; 0 means its `config.json`'s `proposals`, or 1,000. Fewer are
  /// faster.
  int proposals = 0;
  /// For a classifier's checkpoint without a `config.json`: "timm" or "torchvision".
  std::string preprocessing{};
  /// A file with one name a line, or a JSON list. It overrides the model's own names.
  std::filesystem::path class_names{};
  Device device = Device::cpu;
};

/// A list of stages with exits between them. It never changes after loading: copies are cheap, and any
/// number of threads and streams may share it.
class EarlyExitModel {
 public:
  /// `name` is a catalogue name, a model folder or a weight file.
  static EarlyExitModel load(const std::string& name, const LoadOptions& options = {});

  /// The names that `load` knows.
  static std::vector<std::string> catalogue();

  const std::string& name() const;
  /// Otherwise it is a classifier.
  bool is_detector() const;
  /// By class id. A class without a name is called by its number.
  const std::vector<std::string>& labels() const;
  /// The ids of classes given by name, in any case, or by number.
  std::vector<int> class_ids(const std::vector<std::string>& names) const;

  /// What it runs in; never `Precision::automatic`.
  Precision precision() const;
  Device device() const;
  /// The agreement of that precision with f32, if calibration measured it.
  std::optional<double> precision_agreement() const;

  int stage_count() const;
  /// Identifies the weights of the stages up to and including this one.
  const std::string& fingerprint(int stage) const;

  /// The [1, 3, H, W] input for a frame, with a short side of `size`; 0 means the model's usual size.
  at::Tensor preprocess(const FrameView& frame, int size = 0) const;

  /// Stage 0 takes the input, and each later stage the output of the one before. Outputs stay on the
  /// model's device; logits are always in f32 on the CPU.
  at::Tensor run_stage(int stage, const at::Tensor& input) const;

  /// Finishes a pass over one image. `features` holds the outputs of the stages run so far, perhaps none,
  /// and receives the rest. Returns every candidate, unclipped, in the pixels of `input`.
  std::vector<Detection> detect(const at::Tensor& input, std::vector<at::Tensor>& features) const;

  /// A classifier's [N, classes] logits at its last layer. `features` is as for `detect`.
  at::Tensor classify(const at::Tensor& input, std::vector<at::Tensor>& features) const;
  /// A classifier's [exits + 1, classes] logits for one picture: each exit's, then the last layer's.
  at::Tensor exit_logits(const FrameView& picture) const;

  /// What results call the early exits, in the order in which they are asked.
  std::vector<std::string> exit_names() const;

  /// The stages that a TEEM follows.
  std::vector<int> teem_stages() const;
  /// [N, 2] logits, unchanged and changed, from that stage's outputs for two frames.
  at::Tensor teem(int stage, const at::Tensor& current, const at::Tensor& reference) const;

  /// The layers, for the library's own use.
  struct Parts;
  const Parts& parts() const { return *parts_; }
  explicit EarlyExitModel(std::shared_ptr<const Parts> parts) : parts_(std::move(parts)) {}

 private:
  std::shared_ptr<const Parts> parts_;
};

}  // namespace offramp
