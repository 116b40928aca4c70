#pragma once

#include <ATen/core/Tensor.h>

#include "offramp/scene.h"
#include "offramp/train_gate.h"

namespace offramp {

/// One stage's output for one frame, in a byte a value.
struct StoredFeatures {
  at::Tensor bytes;  ///< [H, W, C]
  at::Tensor scale;  ///< [C]

  /// [H, W, C] in f32.
  at::Tensor values() const;
  /// [1, C, H, W] in f32, as the model gave it.
  at::Tensor maps() const { return values().permute({2, 0, 1}).unsqueeze(0); }
};

struct CachedFrame {
  std::filesystem::path file;
  std::vector<Detection> objects;  ///< With the feature maps' width and height as 1.

  StoredFeatures features(int stage) const;
};

struct CachedClip {
  std::string name;
  std::filesystem::path folder;
  std::vector<CachedFrame> frames;
};

/// Which of `length` frames to keep: short bursts with growing gaps, spread over the scene, which give
/// both near and far pairs.
std::vector<int64_t> choose_frames(int64_t length, int64_t count);

/// Runs the model on the chosen frames of a scene, unless an earlier call has. Each frame is a file of its
/// own.
CachedClip cache_scene(const EarlyExitModel& model, const Scene& scene, const TrainGateOptions& options);

}  // namespace offramp
