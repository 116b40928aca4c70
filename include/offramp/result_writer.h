#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "offramp/detection_stream.h"

namespace offramp {

/// One line of JSON, without its line end.
std::string to_json(const std::string& source, const FrameResult& result);

/// The frame in RGB with the result's boxes and captions, as an annotated video shows it.
Picture annotate(const FrameView& frame, const FrameResult& result);

/// A file of results. It takes its final name in `finish`.
class ResultWriter {
 public:
  /// By extension: .jsonl, .csv, .txt (MOT) or .mp4 (annotated video). "-" is JSON Lines on standard output.
  static std::unique_ptr<ResultWriter> open(const std::filesystem::path& path, int threads = 0);

  virtual ~ResultWriter() = default;
  virtual void write(const std::string& source, const FrameView& frame, const FrameResult& result) = 0;
  virtual void finish() = 0;
  /// Instead of `finish`: makes the results so far readable under a temporary name, and returns it, if any.
  virtual std::filesystem::path set_aside() = 0;
  /// Whether the format can tell one source's results from another's.
  virtual bool names_sources() const = 0;
  /// If not, `write` may be given an empty frame.
  virtual bool needs_pictures() const { return true; }
};

}  // namespace offramp
