#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "offramp/box.h"
#include "offramp/progress.h"

namespace offramp {

/// Boxes that people or a data set supplied.
struct GroundTruth {
  /// It holds for the frames `first` to `last`, counted from 0. In between, a frame without boxes is empty.
  int64_t first = 0, last = 0;
  std::map<int64_t, std::vector<Detection>> boxes;

  std::vector<Detection> at(int64_t frame) const;
};

/// MOTChallenge text: `frame,id,x,y,width,height[,flag,...]`, counted from 1. Rows flagged 0 are left out.
GroundTruth read_mot(const std::filesystem::path& path);

/// A CDnet scene: a box for each connected moving region of `groundtruth/`, within `temporalROI.txt`.
GroundTruth read_cdnet(const std::filesystem::path& folder, const Progress& progress);

/// One camera's footage.
struct Scene {
  std::filesystem::path path;    ///< As the user named it.
  std::filesystem::path frames;  ///< What `open_video` takes.
  std::filesystem::path truth;   ///< A MOT file or a CDnet folder; empty when there is none.

  std::optional<GroundTruth> read_truth(const Progress& progress) const;
};

/// The scene at `path`: a video, a folder of frames, or a MOTChallenge or CDnet sequence.
/// Any other folder is searched for videos and sequences.
std::vector<Scene> find_scenes(const std::filesystem::path& path);

/// The scenes of all `paths`, each once, and none that `taken` has. Throws for one that cannot be opened.
std::vector<Scene> distinct_scenes(const std::vector<std::filesystem::path>& paths,
                                   const std::vector<Scene>& taken = {});

}  // namespace offramp
