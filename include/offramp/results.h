#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "offramp/cameras.h"
#include "offramp/classifier.h"
#include "offramp/media.h"
#include "offramp/result_writer.h"
#include "offramp/video_detector.h"

namespace offramp {

struct DetectJob {
  std::vector<std::filesystem::path> sources;
  std::vector<std::filesystem::path> outputs{"-"};
  double fps = kDefaultFps;
  int64_t max_frames = 0;  ///< Of each source; 0 for all.
  Progress progress = ignore_progress;
  Warn warn = print_warning;
  Warn unreadable = print_warning;  ///< Hears of each input that cannot be read.
  std::string metrics{}, token{};   ///< As in `CameraOptions`.
};

/// Runs each source as a stream of its own and writes all results. A source that cannot be read costs no
/// other source its results. When cancelled, it finishes the outputs first.
void detect_files(VideoDetector& detector, const DetectJob& job);

/// Whether the job has a live source or serves metrics, and so is one for `watch_cameras`.
bool needs_watching(const DetectJob& job);
/// The same with all sources at once, as `Cameras`. It keeps `stats` up to date, however it ends.
void watch_cameras(const Model& model, const DetectOptions& options, const DetectJob& job,
                   std::vector<CameraStats>& stats);

/// One line of JSON, without its line end.
std::string to_json(const std::string& file, const Classification& result);

/// Classifies picture files, and the pictures in and below folders. A file that cannot be read costs no other
/// its result.
void classify_files(
    Classifier& classifier, const std::vector<std::filesystem::path>& paths,
    const std::function<void(const std::filesystem::path& file, const Classification&)>& receive,
    const Warn& unreadable = print_warning, const Progress& progress = ignore_progress);

struct ClassifyJob {
  std::vector<std::filesystem::path> paths;
  std::filesystem::path output = "-";  ///< .jsonl or .csv; "-" is JSON Lines on standard output.
  std::filesystem::path state{};  ///< The policy resumes from this file if it exists, and is saved to it.
  Progress progress = ignore_progress;
  Warn warn = print_warning;
  Warn unreadable = print_warning;  ///< Hears of each input that cannot be read.
};

/// The same into a file. When cancelled, it finishes the output and saves the state first.
void classify_files(Classifier& classifier, const ClassifyJob& job);

}  // namespace offramp
