#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "offramp/model_interfaces.h"
#include "offramp/progress.h"

// Only callers that drive the stages themselves need LibTorch's headers.
namespace at {
class Tensor;
}

namespace offramp {

inline constexpr const char* kDefaultDetector = "detr_resnet50";
inline constexpr const char* kDefaultClassifier = "mobilenet_v2";

/// Of the built-in detectors.
inline constexpr int kDefaultDetectorSize = 480;
inline constexpr int kMinInputSize = 32;
inline constexpr int kMaxInputSize = 2160;

/// Throws `InputError` unless `size` is a short side within those limits.
void check_input_size(int size);

struct LoadOptions {
  Precision precision = Precision::automatic;
  Engine engine = Engine::tuned;
  int threads = 0;  ///< For preparing the weights; 0 for the model's usual count.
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

/// Any detector or classifier. It never changes after loading: copies are cheap, and any number of threads
/// and streams may share it.
class Model {
 public:
  explicit Model(std::shared_ptr<const ModelInterface> implementation);

  const ModelInfo& info() const { return implementation_->info(); }
  const std::string& name() const { return info().name; }
  /// By class id. A class without a name is called by its number.
  const std::vector<std::string>& labels() const { return info().labels; }
  /// The ids of classes given by name, in any case, or by number.
  std::vector<int> class_ids(const std::vector<std::string>& names) const;
  /// What results call the early exits, in the order in which they are asked.
  const std::vector<std::string>& exit_names() const { return info().exit_names; }

  /// What it runs in; never `Precision::automatic`.
  Precision precision() const { return info().precision; }
  Device device() const { return info().device; }
  /// The agreement of that precision with f32, if calibration measured it.
  std::optional<double> precision_agreement() const { return info().precision_agreement; }
  /// The number that it would use if asked for this many; 0 asks for its usual count.
  int threads(int wanted) const;

  /// Otherwise it is a classifier.
  bool is_detector() const;
  // Each throws `ModelError` for a model of the other kind.
  const DetectorModel& detector() const;
  const ClassifierModel& classifier() const;
  const ModelInterface& implementation() const { return *implementation_; }

 private:
  std::shared_ptr<const ModelInterface> implementation_;
};

/// Opens a catalogue name, an ONNX or OpenVINO file, a weight file, a model folder, or OWNER/NAME on the hub.
Model open_model(const std::string& name, const LoadOptions& options = {});

/// Gives a frame's boxes, in its pixels and in any order. A box with a negative `class_id` is classed by its
/// label.
using Detector = std::function<std::vector<Detection>(const FrameView& frame)>;

/// Your own detector as a model.
Model function_model(Detector detector, ModelInfo info = {});

/// One of the built-in networks: a list of stages with exits between them. It needs a build with LibTorch.
class EarlyExitModel : public Model {
 public:
  /// Throws `ModelError` for any other model.
  EarlyExitModel(const Model& model);

  /// `name` is a catalogue name, a model folder or a weight file.
  static EarlyExitModel load(const std::string& name, const LoadOptions& options = {});

  /// The names that `load` knows.
  static std::vector<std::string> catalogue();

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

  /// The stages that a TEEM follows.
  std::vector<int> teem_stages() const;
  /// [N, 2] logits, unchanged and changed, from that stage's outputs for two frames.
  at::Tensor teem(int stage, const at::Tensor& current, const at::Tensor& reference) const;
};

}  // namespace offramp
