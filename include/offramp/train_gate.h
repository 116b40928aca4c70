#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "offramp/progress.h"
#include "offramp/video_detector.h"

namespace offramp {

enum class LabelSource {
  automatic,  ///< A scene's MOT boxes or CDnet masks; the detector's own boxes where it has neither.
  detector,
};

/// From "auto" or "detector".
LabelSource parse_label_source(const std::string& name);

struct TrainGateOptions {
  LabelSource labels = LabelSource::automatic;
  std::vector<std::string> classes{};  ///< Of the detector's boxes, those that count; empty for all.
  /// Scenes to report on and not to train on. Without any, every fourth scene is held out, or the last
  /// of two or three, or the last quarter of a single one.
  std::vector<std::filesystem::path> hold_out{};
  int size = 0;  ///< 0 means 320 for a built-in network, and any other model's own.
  int frames_per_scene = 200;
  int pairs = 4000;
  int epochs = 2;
  /// How freely the exits fit the training scenes. More suits a gate for the very cameras that it is trained
  /// on.
  double specialise = 0.2;
  uint64_t seed = 0;
  bool keep_cache = false;  ///< Keep the cached features after success, for another run on the same scenes.
  int threads = 0;
  Progress progress = ignore_progress;
  Warn warn = print_warning;
  /// Or "teem0", the automatic gate's exit alone; or "deep", the paper's four, which need a built-in network.
  std::string exits = "all";
  int consecutive_frames = 600;  ///< How many of each scene's first frames teem0 learns from.
  bool fresh = false;            ///< Start teem0 from random weights, not from the model's.
  /// For teem0: a folder with NAME.jsonl for each scene, from any detector; empty to run the model.
  std::filesystem::path answers{};
  /// Those that the gate will be used with, as in `DetectOptions`.
  std::optional<float> min_score{};
  ClassScores class_min_scores{};
};

/// How well one exit tells changed pairs, the positive class, from unchanged ones.
struct ExitScore {
  std::string exit;
  /// "pair": unseen pairs from the training scenes, as in the paper. "scene": pairs from held-out scenes.
  std::string split;
  int64_t pairs = 0;
  double accuracy = 0, precision = 0, recall = 0, f1 = 0;
};

/// The automatic gate on a scene that it was not trained on.
struct GateScore {
  struct Result {
    double agreement = 0, frames_per_run = 0;
  };
  std::string scene;
  Result before, after;  ///< With the model's teem0, and with the new one.
};

struct GateReport {
  std::vector<std::string> trained_on, held_out;
  std::vector<ExitScore> scores;
  std::vector<GateScore> gate_scores;
};

/// Trains a detector's temporal exits and writes a model folder for `open_model`, or for `Gate`'s `trained`.
/// After a stop, the same call resumes from what it had cached.
GateReport train_gate(const Model& model, const std::vector<std::filesystem::path>& videos,
                      const std::filesystem::path& folder, const TrainGateOptions& options = {});

}  // namespace offramp
