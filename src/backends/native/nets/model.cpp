#include <ATen/ops/cat.h>
#include <c10/core/GradMode.h>

#include <algorithm>

#include "backends/native/nets/model_parts.h"
#include "backends/native/ops/tensors.h"
#include "base/text.h"

namespace offramp {
namespace {

const Backbone::Stage& stage_of(const EarlyExitModel& model, int stage) {
  if (stage < 0 || stage >= model.stage_count()) {
    throw InputError("there is no stage ", stage, "; ", model.name(), " has stages 0 to ",
                     model.stage_count() - 1);
  }
  return model.parts().network.backbone->stages()[stage];
}

/// A caller's tensor, checked and moved to where the model runs.
at::Tensor accept(const EarlyExitModel& model, const at::Tensor& maps, int64_t channels, const char* caller) {
  check_maps(maps, channels, caller, model.device());
  return model.parts().backend.place(maps);
}

void run_remaining_stages(const EarlyExitModel& model, const at::Tensor& input,
                          std::vector<at::Tensor>& features, const char* caller) {
  check_maps(input, 3, caller, model.device());
  for (int stage = 0; stage < std::max<int>(model.stage_count(), std::ssize(features)); ++stage) {
    if (stage == std::ssize(features))
      features.push_back(model.run_stage(stage, stage == 0 ? input : features.back()));
    features[stage] = accept(model, features[stage], stage_of(model, stage).channels, caller);
    if (features[stage].size(0) != input.size(0))
      throw InputError(caller, " got features of another batch than its input");
  }
}

}  // namespace

void check_input_size(int size) { checked("the size", size, kMinInputSize, kMaxInputSize); }

const std::string& EarlyExitModel::name() const { return parts_->name; }

Precision EarlyExitModel::precision() const { return parts_->backend.precision; }

Device EarlyExitModel::device() const { return parts_->backend.device; }

std::optional<double> EarlyExitModel::precision_agreement() const {
  if (precision() == Precision::f32) return 1;
  const std::optional<Calibration>& calibration = parts_->files.calibration;
  if (!calibration || !calibration->agreement.contains(precision())) return std::nullopt;
  return calibration->agreement.at(precision());
}

bool EarlyExitModel::is_detector() const { return parts_->network.detector != nullptr; }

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
  if (size == 0) size = is_detector() ? kDefaultDetectorSize : parts_->crop().size;
  check_input_size(size);
  if (!is_detector()) return parts_->crop()(frame, size);
  const Resampling resampling = parts_->detector().resampling(frame.size, size);
  at::Tensor input = borrow_maps(1, 3, resampling.cropped.height, resampling.cropped.width);
  offramp::preprocess(frame, resampling, parts_->config.normalisation, input.mutable_data_ptr<float>());
  return input;
}

at::Tensor EarlyExitModel::run_stage(int stage, const at::Tensor& input) const {
  stage_of(*this, stage);
  check_maps(input, stage == 0 ? 3 : stage_of(*this, stage - 1).channels, "run_stage", device());
  const c10::NoGradGuard no_gradients;
  return parts_->network.backbone->run_stage(stage, input);
}

std::vector<Detection> EarlyExitModel::detect(const at::Tensor& input,
                                              std::vector<at::Tensor>& features) const {
  const DetectorHead& head = parts_->detector();
  run_remaining_stages(*this, input, features, "detect");
  if (input.size(0) != 1) throw InputError("detect got ", input.size(0), " images; expected 1");
  const c10::NoGradGuard no_gradients;
  const Size size{static_cast<int>(input.size(3)), static_cast<int>(input.size(2))};
  std::vector<Detection> detections = head.detect(features, size);
  for (Detection& detection : detections) {
    if (std::isnan(detection.score))
      throw ModelError(name(), " gave NaN scores: its weights or the input are damaged");
    detection.label = labels()[detection.class_id];
  }
  return detections;
}

at::Tensor EarlyExitModel::classify(const at::Tensor& input, std::vector<at::Tensor>& features) const {
  const ClassifierExit& last = parts_->exits().back();
  run_remaining_stages(*this, input, features, "classify");
  const c10::NoGradGuard no_gradients;
  return ClassifierPass(*parts_->network.backbone, last.site.size, features).logits(last);
}

at::Tensor EarlyExitModel::exit_logits(const FrameView& picture) const {
  const c10::NoGradGuard no_gradients;
  ClassifierPass pass = parts_->start_pass(picture);
  std::vector<at::Tensor> logits;
  for (const ClassifierExit& exit : parts_->exits()) logits.push_back(pass.logits(exit));
  return at::cat(logits);
}

std::vector<std::string> EarlyExitModel::exit_names() const {
  std::vector<std::string> names;
  for (const int stage : teem_stages()) names.push_back(Teem::name(stage));
  for (const ClassifierExit& exit : parts_->classifier_exits) {
    if (exit.site.name != kFullExit) names.push_back(exit.site.name);
  }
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
  const at::Tensor now = accept(*this, current, stage_of(*this, stage).channels, "teem");
  const at::Tensor before = accept(*this, reference, now.size(1), "teem");
  if (current.sizes() != reference.sizes()) {
    throw InputError("teem got features of ", current.sizes(), " and ", reference.sizes(),
                     "; expected one shape");
  }
  const c10::NoGradGuard no_gradients;
  return exit->second(now, before);
}

}  // namespace offramp
