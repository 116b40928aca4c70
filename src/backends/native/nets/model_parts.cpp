#include "backends/native/nets/model_parts.h"

#include <c10/core/GradMode.h>

#include "backends/native/ops/tensors.h"

#include "backends/native/nets/native_classifier.h"
#include "backends/native/nets/native_detector.h"
#include "base/files.h"

namespace offramp {
namespace {

std::optional<double> precision_agreement(const ModelParts& parts) {
  const Precision precision = parts.backend.precision;
  if (precision == Precision::f32) return 1;
  const std::optional<Calibration>& calibration = parts.files.calibration;
  if (!calibration || !calibration->agreement.contains(precision)) return std::nullopt;
  return calibration->agreement.at(precision);
}

ModelInfo describe(const ModelParts& parts) {
  ModelInfo info{.name = parts.name,
                 .family = "a built-in network",
                 .labels = parts.config.labels,
                 .identity = parts.identity,
                 .precision = parts.backend.precision,
                 .device = parts.backend.device,
                 .precision_agreement = precision_agreement(parts)};
  for (const auto& exit : parts.teems) info.exit_names.push_back(Teem::name(exit.first));
  for (const ClassifierExit& exit : parts.classifier_exits) {
    if (exit.site.name != kFullExit) info.exit_names.push_back(exit.site.name);
  }
  if (!parts.network.detector) return info;
  constexpr float kUsualScore = 0.7F;
  info.identity = Hash()
                      .add(concat(to_string(info.precision), dump_json(parts.config.settings),
                                  file_stamp(parts.files.weights)))
                      .hex();
  info.usual_size = kDefaultDetectorSize;
  info.usual_min_score = kUsualScore;
  info.trained_gate = parts.own_tiny_teem;
  return info;
}

}  // namespace

EarlyExitModel make_model(ModelParts parts) {
  ModelInfo info = describe(parts);
  if (parts.network.detector)
    return Model(std::make_shared<NativeDetector>(std::move(info), std::move(parts)));
  return Model(std::make_shared<NativeClassifier>(std::move(info), std::move(parts)));
}

const ModelParts& parts_of(const Model& model) {
  const ModelInterface* const implementation = &model.implementation();
  if (const auto* detector = dynamic_cast<const NativeDetector*>(implementation)) return detector->parts();
  if (const auto* classifier = dynamic_cast<const NativeClassifier*>(implementation))
    return classifier->parts();
  throw ModelError(model.name(), " is not one of the built-in networks, which this needs");
}

at::Tensor ModelParts::detector_input(const FrameView& frame, const Resampling& resampling) const {
  at::Tensor input = borrow_maps(1, 3, resampling.cropped.height, resampling.cropped.width);
  preprocess(frame, resampling, config.normalisation, input.mutable_data_ptr<float>());
  return input;
}

std::vector<Detection> ModelParts::detect(const at::Tensor& input, std::vector<at::Tensor>& features) const {
  const c10::NoGradGuard no_gradients;
  run_stages_to(static_cast<int>(network.backbone->stages().size()) - 1, input, features);
  std::vector<Detection> detections = detector().detect(features, size_of(input));
  for (Detection& detection : detections) {
    if (std::isnan(detection.score))
      throw ModelError(name, " gave NaN scores: its weights or the input are damaged");
    detection.label = config.labels[detection.class_id];
  }
  return detections;
}

void ModelParts::run_stages_to(int stage, const at::Tensor& input, std::vector<at::Tensor>& features) const {
  const c10::NoGradGuard no_gradients;
  for (int next = static_cast<int>(features.size()); next <= stage; ++next)
    features.push_back(network.backbone->run_stage(next, next == 0 ? input : features.back()));
}

void ModelParts::require_detector() const {
  if (!network.detector)
    throw ModelError(name, " is a classifier; this needs a detector, such as ", kDefaultDetector);
}

void ModelParts::require_classifier() const {
  if (network.detector)
    throw ModelError(name, " is a detector; this needs a classifier, such as ", kDefaultClassifier);
}

const DetectorHead& ModelParts::detector() const {
  require_detector();
  return *network.detector;
}

const std::vector<ClassifierExit>& ModelParts::exits() const {
  require_classifier();
  return classifier_exits;
}

void ModelParts::require_teems() const {
  require_detector();
  if (teems.empty()) {
    throw ModelError("no trained exit fits the weights of ", name,
                     "; train some with `offramp train gate VIDEO... --model ", name,
                     " -o DIR`, then use `--model DIR`");
  }
}

const CentreCrop& ModelParts::crop() const {
  require_classifier();
  return config.crop.value();
}

const ClassifierLayout& ModelParts::layout() const {
  require_classifier();
  return network.classifier.value();
}

ClassifierPass ModelParts::start_pass(const FrameView& picture) const {
  return {*network.backbone, [&crop = crop(), picture](int size) { return crop(picture, size); }};
}

}  // namespace offramp
