#pragma once

#include "backends/native/nets/model_parts.h"

namespace offramp {

class NativeClassifier : public ClassifierModel {
 public:
  NativeClassifier(ModelInfo info, ModelParts parts)
      : ClassifierModel(std::move(info)), parts_(std::move(parts)) {}

  int usual_threads() const override;
  Logits logits(std::span<const FrameView> pictures) const override;
  int decoding_size() const override { return parts_.crop().decoding_size(); }
  std::vector<ExitInfo> early_exits() const override { return exit_infos(parts_.exits()); }
  std::unique_ptr<Pass> start(std::vector<FrameView> pictures) const override;
  std::optional<Model> finer_for(double agreement) const override;

  const ModelParts& parts() const { return parts_; }

 private:
  ModelParts parts_;
};

/// How far one picture's pass at the model's own size has come.
struct ResumePoint {
  int stage = -1;     ///< The last that has run, if the rest can go on from it alone.
  at::Tensor maps{};  ///< Its output, [1, C, H, W].
};

/// `pass` is a `NativeClassifier`'s.
ResumePoint resume_point(const ClassifierModel::Pass& pass, int64_t row);

}  // namespace offramp
