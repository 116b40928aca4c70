#pragma once

#include "backends/native/nets/model_parts.h"

namespace offramp {

class NativeDetector : public DetectorModel {
 public:
  NativeDetector(ModelInfo info, ModelParts parts)
      : DetectorModel(std::move(info)), parts_(std::move(parts)) {}

  int usual_threads() const override;
  std::vector<Detection> detect(const FrameView& frame, std::span<const Box> regions,
                                const DetectorSettings& settings) const override;
  /// This model must outlive the result.
  std::unique_ptr<DeepExitStream> open_deep_exits(const DetectorSettings& settings) const override;

  const ModelParts& parts() const { return parts_; }

 private:
  ModelParts parts_;
};

}  // namespace offramp
