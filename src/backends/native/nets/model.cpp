#include <ATen/ops/cat.h>
#include <c10/core/GradMode.h>

#include <algorithm>

#include "backends/native/nets/model_parts.h"
#include "backends/native/ops/tensors.h"

namespace offramp {
namespace {

const Backbone::Stage& stage_of(const EarlyExitModel& model, int stage) {
  if (stage < 0 || stage >= model.stage_count()) {
    throw InputError("there is no stage ", stage, "; ", model.name(), " has stages 0 to ",
                     model.stage_count() - 1);
  }
  return parts_of(model).network.backbone->stages()[stage];
}

/// A caller's tensor, checked and moved to where the model runs.
at::Tensor accept(const EarlyExitModel& model, const at::Tensor& maps, int64_t channels, const char* caller) {
  check_maps(maps, channels, caller, model.device());
  return parts_of(model).backend.place(maps);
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

EarlyExitModel::EarlyExitModel(const Model& model) : Model(model) { parts_of(model); }

int EarlyExitModel::stage_count() const {
  return static_cast<int>(parts_of(*this).network.backbone->stages().size());
}

const std::string& EarlyExitModel::fingerprint(int stage) const { return stage_of(*this, stage).fingerprint; }

at::Tensor EarlyExitModel::preprocess(const FrameView& frame, int size) const {
  frame.check();
  if (size == 0) size = is_detector() ? kDefaultDetectorSize : parts_of(*this).crop().size;
  check_input_size(size);
  if (!is_detector()) return parts_of(*this).crop()(frame, size);
  const ModelParts& parts = parts_of(*this);
  return parts.detector_input(frame, parts.detector().resampling(frame.size, size));
}

at::Tensor EarlyExitModel::run_stage(int stage, const at::Tensor& input) const {
  stage_of(*this, stage);
  check_maps(input, stage == 0 ? 3 : stage_of(*this, stage - 1).channels, "run_stage", device());
  const c10::NoGradGuard no_gradients;
  return parts_of(*this).network.backbone->run_stage(stage, input);
}

std::vector<Detection> EarlyExitModel::detect(const at::Tensor& input,
                                              std::vector<at::Tensor>& features) const {
  parts_of(*this).require_detector();
  run_remaining_stages(*this, input, features, "detect");
  if (input.size(0) != 1) throw InputError("detect got ", input.size(0), " images; expected 1");
  return parts_of(*this).detect(input, features);
}

at::Tensor EarlyExitModel::classify(const at::Tensor& input, std::vector<at::Tensor>& features) const {
  const ClassifierExit& last = parts_of(*this).exits().back();
  run_remaining_stages(*this, input, features, "classify");
  const c10::NoGradGuard no_gradients;
  return ClassifierPass(*parts_of(*this).network.backbone, last.site.size, features).logits(last);
}

at::Tensor EarlyExitModel::exit_logits(const FrameView& picture) const {
  const c10::NoGradGuard no_gradients;
  ClassifierPass pass = parts_of(*this).start_pass(picture);
  std::vector<at::Tensor> logits;
  for (const ClassifierExit& exit : parts_of(*this).exits()) logits.push_back(pass.logits(exit));
  return at::cat(logits);
}

std::vector<int> EarlyExitModel::teem_stages() const {
  std::vector<int> stages;
  for (const auto& exit : parts_of(*this).teems) stages.push_back(exit.first);
  return stages;
}

at::Tensor EarlyExitModel::teem(int stage, const at::Tensor& current, const at::Tensor& reference) const {
  const auto exit = parts_of(*this).teems.find(stage);
  if (exit == parts_of(*this).teems.end()) throw InputError(name(), " has no TEEM after stage ", stage);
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
