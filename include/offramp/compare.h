#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "offramp/progress.h"
#include "offramp/video_detector.h"

namespace offramp {

struct CompareOptions {
  DetectOptions detect;  ///< Its `gate` plays no part.
  /// Of "auto", "teem", "stride", "stride+tracker", "motion" and "motion+tracker"; empty for all.
  std::vector<std::string> methods{};
  int64_t frames = 0;  ///< Of each video; 0 for all.
  /// A folder with NAME.jsonl for each video, from `detect --gate off` with 3/7 of the minimum score or less;
  /// empty to run the model.
  std::filesystem::path answers{};
  /// Afterwards, run the automatic gate and its nearest baseline from file to results, detector and all.
  bool rerun = false;
  Progress progress = ignore_progress;
  Warn warn = print_warning;
};

/// One way of skipping frames, at one setting, over all the videos.
struct Trial {
  std::string method;
  /// The agreement aimed at, the entropy threshold, the stride, or the share of pixels that must change.
  double setting = 0;
  double agreement = 0;  ///< The mean over the videos.
  double worst_agreement = 1;
  int64_t detector_runs = 0;  ///< On whole frames.
  /// Decoding and the method's own work as timed, and each detector run at the detector's median time.
  double seconds = 0;
  std::optional<double> rerun_seconds{};
  double speed_up = 1;       ///< Over detecting every frame: in time, or else in detector runs.
  double detector_work = 0;  ///< As in `DetectStats`.
};

struct Comparison {
  int64_t frames = 0;
  double every_frame_seconds = 0;
  std::vector<Trial> trials;
  /// How many times as fast as the best baseline the automatic gate is, at the agreement that it reached.
  std::optional<double> lead{};
  bool timed = true;  ///< Otherwise there was no detector to time: every time is 0, and runs are compared.

  std::string table() const;
  /// Agreement against speed.
  std::string svg() const;
  /// By extension: .svg, .csv or .jsonl.
  void save(const std::filesystem::path& path) const;
  /// Throws unless `save` could write there.
  static void check_output(const std::filesystem::path& path);
};

/// Scores Offramp's gates and the usual ways of skipping frames against `model` run on every frame.
Comparison compare(const Model& model, const std::vector<std::filesystem::path>& videos,
                   const CompareOptions& options = {});
/// The same against `options.answers`, for a detector that is not at hand.
Comparison compare(const std::vector<std::filesystem::path>& videos, const CompareOptions& options);

}  // namespace offramp
