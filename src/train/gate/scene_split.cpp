#include "train/gate/scene_split.h"

#include <algorithm>

#include "offramp/error.h"

namespace offramp {

SceneSplit split_scenes(const std::vector<std::filesystem::path>& videos,
                        const std::vector<std::filesystem::path>& hold_out) {
  SceneSplit split{{}, distinct_scenes(hold_out)};
  const std::vector<Scene> scenes = distinct_scenes(videos, split.held_out);
  if (scenes.empty()) throw InputError("there is no scene left to train on");
  const size_t period = split.held_out.empty() ? std::min<size_t>(scenes.size(), 4) : 1;
  for (size_t index = 0; index < scenes.size(); ++index) {
    (period > 1 && index % period == period - 1 ? split.held_out : split.training).push_back(scenes[index]);
  }
  return split;
}

void check_usable_frames(const std::string& scene, size_t frames) {
  if (frames < 4) throw InputError(scene, " has ", frames, " usable frames; expected 4 or more");
}

}  // namespace offramp
