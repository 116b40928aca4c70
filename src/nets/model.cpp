#include <c10/core/GradMode.h>

#include <algorithm>

#include "base/text.h"
#include "nets/model_parts.h"
#include "ops/tensors.h"

namespace offramp {
namespace {

const Backbone::Stage& stage_of(const EarlyExitModel& model, int stage) {
  if (stage < 0 || stage >= model.stage_count()) {
    throw InputError("there is no stage ", stage, "; ", model.name(), " has stages 0 to ",
                     model.stage_count() - 1);
  }
  return model.parts().network.backbone->stages()[stage];
}

/// The cost of a frame grows with its length, so a very long one is scaled to fit.
Size input_size(Size frame, int short_side) {
  constexpr int kLongestRatio = 4;
  const double ratio =
      static_cast<double>(std::max(frame.width, frame.height)) / std::min(frame.width, frame.height);
  if (ratio <= kLongestRatio) return scale_short_side(frame, short_side);
  const int longer = kLongestRatio * short_side;
  const int shorter = std::max(1, static_cast<int>(longer / ratio));
  return frame.width > frame.height ? Size{longer, shorter} : Size{shorter, longer};
}

}  // namespace

void check_input_size(int size) { checked("the size", size, kMinInputSize, kMaxInputSize); }

const std::string& EarlyExitModel::name() const { return parts_->name; }

const std::vector<std::string>& EarlyExitModel::labels() const { return parts_->config.labels; }

std::vector<int> EarlyExitModel::class_ids(const std::vector<std::string>& names) const {
  const auto plain = [](std::string_view text) {
    std::string name = lower_case(trim(text));
    std::replace(name.begin(), name.end(), '_', ' ');
    return name;
  };
  std::vector<int> ids;
  for (const std::string& name : names) {
    const size_t known = ids.size();
    for (int id = 0; id < std::ssize(labels()); ++id) {
      if (plain(labels()[id]) == plain(name)) ids.push_back(id);
    }
    for (int id = 0; id < std::ssize(labels()) && ids.size() == known; ++id) {
      if (std::to_string(id) == trim(name)) ids.push_back(id);
    }
    if (ids.size() == known) {
      throw InputError(this->name(), " has no class '", name, "'; `offramp info --model ", this->name(),
                       "` lists them");
    }
  }
  return ids;
}

int EarlyExitModel::stage_count() const {
  return static_cast<int>(parts_->network.backbone->stages().size());
}

const std::string& EarlyExitModel::fingerprint(int stage) const { return stage_of(*this, stage).fingerprint; }

at::Tensor EarlyExitModel::preprocess(const FrameView& frame, int size) const {
  frame.check();
  check_input_size(size);
  const Size resized = input_size(frame.size, size);
  at::Tensor input = borrow_maps(1, 3, resized.height, resized.width);
  offramp::preprocess(frame, {resized, resized}, parts_->config.normalisation,
                      input.mutable_data_ptr<float>());
  return input;
}

at::Tensor EarlyExitModel::run_stage(int stage, const at::Tensor& input) const {
  stage_of(*this, stage);
  check_maps(input, stage == 0 ? 3 : stage_of(*this, stage - 1).channels, "run_stage");
  const c10::NoGradGuard no_gradients;
  return parts_->network.backbone->run_stage(stage, input);
}

std::vector<Detection> EarlyExitModel::detect(const at::Tensor& input,
                                              std::vector<at::Tensor>& features) const {
  check_maps(input, 3, "detect");
  for (int stage = 0; stage < std::max<int>(stage_count(), std::ssize(features)); ++stage) {
    if (stage == std::ssize(features))
      features.push_back(run_stage(stage, stage == 0 ? input : features.back()));
    check_maps(features[stage], stage_of(*this, stage).channels, "detect");
    if (features[stage].size(0) != 1)
      throw InputError("detect got ", features[stage].size(0), " images; expected 1");
  }
  const c10::NoGradGuard no_gradients;
  const Size size{static_cast<int>(input.size(3)), static_cast<int>(input.size(2))};
  std::vector<Detection> detections = parts_->network.detector->detect(features, size);
  for (Detection& detection : detections) {
    if (std::isnan(detection.score))
      throw ModelError(name(), " gave NaN scores: its weights or the input are damaged");
    detection.label = labels()[detection.class_id];
  }
  return detections;
}

std::vector<std::string> EarlyExitModel::exit_names() const {
  std::vector<std::string> names;
  for (const int stage : teem_stages()) names.push_back(Teem::name(stage));
  return names;
}

std::vector<int> EarlyExitModel::teem_stages() const {
  std::vector<int> stages;
  for (const auto& exit : parts_->teems) stages.push_back(exit.first);
  return stages;
}

at::Tensor EarlyExitModel::teem(int stage, const at::Tensor& current, const at::Tensor& reference) const {
  const auto exit = parts_->teems.find(stage);
  if (exit == parts_->teems.end()) throw InputError(name(), " has no TEEM after stage ", stage);
  check_maps(current, stage_of(*this, stage).channels, "teem");
  check_maps(reference, current.size(1), "teem");
  if (current.sizes() != reference.sizes()) {
    throw InputError("teem got features of ", current.sizes(), " and ", reference.sizes(),
                     "; expected one shape");
  }
  const c10::NoGradGuard no_gradients;
  return exit->second(current, reference);
}

}  // namespace offramp
