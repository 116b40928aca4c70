#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "offramp/media.h"
#include "offramp/video_detector.h"

namespace offramp {

/// One line of JSON, without its line end.
std::string to_json(const std::string& source, const FrameResult& result);

/// A file of results. It takes its final name in `finish`.
class ResultWriter {
 public:
  /// By extension: .jsonl, .csv, .txt (MOT) or .mp4 (annotated video). "-" is JSON Lines on standard output.
  static std::unique_ptr<ResultWriter> open(const std::filesystem::path& path, int threads = 0);

  virtual ~ResultWriter() = default;
  virtual void write(const std::string& source, const FrameView& frame, const FrameResult& result) = 0;
  virtual void finish() = 0;
  /// Whether the format can tell one source's results from another's.
  virtual bool names_sources() const = 0;
};

struct DetectJob {
  std::vector<std::filesystem::path> sources;
  std::vector<std::filesystem::path> outputs{"-"};
  double fps = kDefaultFps;
  int64_t max_frames = 0;  ///< Of each source; 0 for all.
  Progress progress = ignore_progress;
  Warn warn = print_warning;
};

/// Runs each source as a stream of its own and writes all results. A source that cannot be read costs no
/// other source its results: the errors are returned. When cancelled, it finishes the outputs first.
std::vector<std::string> detect_files(VideoDetector& detector, const DetectJob& job);

}  // namespace offramp
