#pragma once

#include "offramp/agreement.h"
#include "offramp/scene.h"
#include "offramp/video_detector.h"

// A detector's boxes on every frame: what gates are scored against, and trained on.
namespace offramp {

struct ReferenceOptions {
  DetectOptions detect;
  int64_t frames = 0;              ///< 0 for all.
  std::filesystem::path folder{};  ///< Has NAME.jsonl for each scene; empty to run the model.
  Progress progress = ignore_progress;
  Warn warn = print_warning;
};

/// The boxes of each frame of a scene, of all classes, and faint ones too. Those of a model with an identity
/// are cached, and a call that was stopped resumes.
Timeline detect_every_frame(const Model& model, const Scene& scene, const ReferenceOptions& options);

/// A stored box whose label is not the model's for its class id, if there is one.
std::optional<Detection> foreign_box(const Timeline& stored, const Model& model);

/// Opens footage for one of several passes over it. Only the pass that runs the detector warns of damage.
std::unique_ptr<FrameSource> open_quietly(const std::filesystem::path& video, int threads,
                                          int64_t max_frames = 0);

/// Throws if two scenes would read the same stored boxes.
void check_stored_names(const std::vector<Scene>& scenes);

/// The folder in which the model's boxes are cached.
std::filesystem::path detection_cache(const Model& model, const Scene& scene, const DetectOptions& options);

/// Changes whenever the scene's frames, the model or the size may have.
std::string cache_key(const Model& model, const Scene& scene, int size);

}  // namespace offramp
