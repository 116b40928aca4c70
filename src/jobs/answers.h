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

/// Throws if two scenes would read the same stored answers.
void check_answer_names(const std::vector<Scene>& scenes);

/// The folder in which the model's answers are cached.
std::filesystem::path answers_cache(const EarlyExitModel& model, const Scene& scene, int size);

/// Changes whenever the scene's frames, the weights or the size may have.
std::string cache_key(const EarlyExitModel& model, const Scene& scene, int size);

}  // namespace offramp
