#include "backends/native/nets/native_detector.h"

#include <c10/core/GradMode.h>

#include "backends/native/ops/torch_threads.h"
#include "image/crop.h"

namespace offramp {
namespace {

Resampling resampling_for(const ModelParts& parts, Size frame, const DetectorSettings& settings) {
  return parts.detector().resampling(frame, settings.size > 0 ? settings.size : kDefaultDetectorSize);
}

/// From the input's pixels to those of the picture that it shows.
std::vector<Detection> in_picture(std::vector<Detection> boxes, Size input, Size picture, float min_score) {
  std::erase_if(boxes, [&](const Detection& found) { return found.score < min_score; });
  for (Detection& found : boxes) {
    found.box = found.box.scaled(static_cast<float>(picture.width) / static_cast<float>(input.width),
                                 static_cast<float>(picture.height) / static_cast<float>(input.height));
  }
  return boxes;
}

class TeemStream : public DeepExitStream {
 public:
  TeemStream(const ModelParts& parts, const DetectorSettings& settings) : parts_(parts), settings_(settings) {
    for (const auto& exit : parts.teems) stages_.push_back(exit.first);
  }

  void start(const FrameView& frame) override {
    frame.check();
    const ThreadScope threads(torch_threads(settings_.threads));
    features_.clear();
    size_ = frame.size;
    input_ = parts_.detector_input(frame, resampling_for(parts_, size_, settings_));
  }

  void advance_to(int exit) override {
    const ThreadScope threads(torch_threads(settings_.threads));
    parts_.run_stages_to(stages_.at(exit), input_, features_);
  }

  ChangeLogits compare(int exit) override {
    const ThreadScope threads(torch_threads(settings_.threads));
    const c10::NoGradGuard no_gradients;
    const int stage = stages_.at(exit);
    const at::Tensor logits = parts_.teems.at(stage)(features_.at(stage), reference_.at(stage));
    return {logits.const_data_ptr<float>()[0], logits.const_data_ptr<float>()[1]};
  }

  std::vector<Detection> finish() override {
    const ThreadScope threads(torch_threads(settings_.threads));
    reference_.clear();
    std::vector<Detection> boxes = parts_.detect(input_, features_);
    reference_.swap(features_);
    return in_picture(std::move(boxes), size_of(input_), size_, settings_.min_score);
  }

 private:
  const ModelParts& parts_;
  DetectorSettings settings_;
  std::vector<int> stages_;  ///< That the exits follow.
  Size size_;
  at::Tensor input_;
  std::vector<at::Tensor> features_, reference_;
};

}  // namespace

int NativeDetector::usual_threads() const { return torch_threads(0); }

std::vector<Detection> NativeDetector::detect(const FrameView& frame, std::span<const Box> regions,
                                              const DetectorSettings& settings) const {
  const ThreadScope threads(torch_threads(settings.threads));
  return detect_in_crops(frame, regions, [&](const FrameView& crop) {
    Resampling resampling = resampling_for(parts_, frame.size, settings);
    resampling.cropped = resampling.resized = at_scale_of(crop.size, frame.size, resampling.resized);
    const at::Tensor input = parts_.detector_input(crop, resampling);
    std::vector<at::Tensor> features;
    return in_picture(parts_.detect(input, features), size_of(input), crop.size, settings.min_score);
  });
}

std::unique_ptr<DeepExitStream> NativeDetector::open_deep_exits(const DetectorSettings& settings) const {
  parts_.require_teems();
  return std::make_unique<TeemStream>(parts_, settings);
}

}  // namespace offramp
