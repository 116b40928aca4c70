#include "backends/native/nets/model_parts.h"

#include "gate/stored_tiny_teem.h"

namespace offramp {

void EarlyExitModel::Parts::require_detector() const {
  if (!network.detector)
    throw ModelError(name, " is a classifier; this needs a detector, such as ", kDefaultDetector);
}

void EarlyExitModel::Parts::require_classifier() const {
  if (network.detector)
    throw ModelError(name, " is a detector; this needs a classifier, such as ", kDefaultClassifier);
}

const DetectorHead& EarlyExitModel::Parts::detector() const {
  require_detector();
  return *network.detector;
}

const std::vector<ClassifierExit>& EarlyExitModel::Parts::exits() const {
  require_classifier();
  return classifier_exits;
}

std::shared_ptr<const TinyTeem> EarlyExitModel::Parts::tiny_teem() const {
  return own_tiny_teem ? own_tiny_teem : read_tiny_teem({});
}

void EarlyExitModel::Parts::require_teems() const {
  require_detector();
  if (teems.empty()) {
    throw ModelError("no trained exit fits the weights of ", name,
                     "; train some with `offramp train gate VIDEO... --model ", name,
                     " -o DIR`, then use `--model DIR`");
  }
}

const CentreCrop& EarlyExitModel::Parts::crop() const {
  require_classifier();
  return config.crop.value();
}

const ClassifierLayout& EarlyExitModel::Parts::layout() const {
  require_classifier();
  return network.classifier.value();
}

ClassifierPass EarlyExitModel::Parts::start_pass(const FrameView& picture) const {
  return {*network.backbone, [&crop = crop(), picture](int size) { return crop(picture, size); }};
}

}  // namespace offramp
