#pragma once

#include <map>

#include "backends/native/nets/model_config.h"
#include "backends/native/nets/network.h"
#include "backends/native/nets/teem.h"
#include "backends/native/store/model_files.h"
#include "offramp/model.h"

namespace offramp {

/// A built-in network's layers, exits and files.
struct ModelParts {
  std::string name;
  ModelFiles files;
  LoadOptions options;
  Backend backend;
  ModelConfig config;
  Network network;
  std::map<int, Teem> teems{};                      ///< By stage.
  std::shared_ptr<const TinyTeem> own_tiny_teem{};  ///< If it was trained for this model.
  /// In the order in which they are asked; then the last layer.
  std::vector<ClassifierExit> classifier_exits{};
  std::string identity{};         ///< Of a classifier's weights and exits, for a policy to recognise them by.
  std::set<int> tapped_stages{};  ///< That those exits read.

  // Each throws `ModelError` for a model of the other kind.
  void require_detector() const;
  void require_classifier() const;
  const DetectorHead& detector() const;
  const std::vector<ClassifierExit>& exits() const;
  const CentreCrop& crop() const;
  const ClassifierLayout& layout() const;
  /// Without any, the message gives the command that trains them.
  void require_teems() const;
  at::Tensor detector_input(const FrameView& frame, const Resampling& resampling) const;
  /// Adds the outputs that `features` lacks, up to that of `stage`.
  void run_stages_to(int stage, const at::Tensor& input, std::vector<at::Tensor>& features) const;
  /// As `EarlyExitModel::detect`, without its checks.
  std::vector<Detection> detect(const at::Tensor& input, std::vector<at::Tensor>& features) const;

  /// The picture must outlive the pass.
  ClassifierPass start_pass(const FrameView& picture) const;

  /// The same model prepared again, with `others` for its files.
  EarlyExitModel on_cpu(Precision precision, ModelFiles others, LayerObservers* observers = nullptr) const;
};

/// Of a [1, 3, H, W] input.
inline Size size_of(const at::Tensor& input) {
  return {static_cast<int>(input.size(3)), static_cast<int>(input.size(2))};
}

/// Puts the parts behind the interface of their kind.
EarlyExitModel make_model(ModelParts parts);
/// Throws `ModelError` unless the model is a built-in network.
const ModelParts& parts_of(const Model& model);

/// Recognises the architecture, and prepares its layers.
Network make_network(const Weights& weights, const ModelConfig& config, const Backend& backend);

}  // namespace offramp
