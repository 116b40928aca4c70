#pragma once

#include "offramp/agreement.h"
#include "offramp/scene.h"
#include "offramp/video_detector.h"

namespace offramp {

struct AnswerOptions {
  DetectOptions detect;
  int64_t frames = 0;              ///< 0 for all.
  std::filesystem::path folder{};  ///< Has NAME.jsonl for each scene; empty to run the model.
  Progress progress = ignore_progress;
  Warn warn = print_warning;
};

/// The boxes of each frame of a scene, faint ones too. Those of `model` are cached, and a call that was
/// stopped resumes.
Timeline answers_for(const EarlyExitModel& model, const Scene& scene, const AnswerOptions& options);

/// Opens footage for one of several passes over it. Only the pass that runs the detector warns of damage.
std::unique_ptr<FrameSource> open_quietly(const std::filesystem::path& video, int threads,
                                          int64_t max_frames = 0);

/// Throws if two scenes would read the same stored answers.
void check_answer_names(const std::vector<Scene>& scenes);

/// The folder in which the model's answers are cached.
std::filesystem::path answers_cache(const EarlyExitModel& model, const Scene& scene, int size);

/// Changes whenever the scene's frames, the weights or the size may have.
std::string cache_key(const EarlyExitModel& model, const Scene& scene, int size);

}  // namespace offramp
