#pragma once

#include "offramp/scene.h"

// What a gate is trained on, and what it is scored on.
namespace offramp {

/// `held_out` is empty only for a single scene.
struct SceneSplit {
  std::vector<Scene> training, held_out;
};

/// `hold_out` is as in `TrainGateOptions`.
SceneSplit split_scenes(const std::vector<std::filesystem::path>& videos,
                        const std::vector<std::filesystem::path>& hold_out);

// Of a single scene, the last frames are held out.
inline int64_t held_out_start(int64_t frames) { return frames - frames / 4; }
inline std::string held_out_name(const std::string& scene) { return "the last quarter of " + scene; }

/// Throws `InputError` if a scene is too short to be split so.
void check_usable_frames(const std::string& scene, size_t frames);

}  // namespace offramp
