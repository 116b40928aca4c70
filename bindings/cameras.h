#pragma once

#include "offramp/cameras.h"
#include "video_results.h"

namespace offramp::python {

/// `Cameras` for Python. Its threads may need the GIL, so it never waits for them while holding that.
class Watch {
 public:
  Watch(const std::vector<std::string>& sources, const std::function<DetectionStream()>& new_stream,
        CameraOptions options);
  // NOLINTNEXTLINE(bugprone-exception-escape): releasing the GIL throws only if pybind11 cannot start.
  ~Watch() { close(); }
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;

  /// The source and its result.
  std::pair<py::str, VideoResult> next();
  std::vector<CameraStats> stats() const { return cameras_ ? cameras_->stats() : last_stats_; }
  void close();

  /// Threads that call Python must end before the interpreter does.
  static void close_all();

 private:
  std::unique_ptr<Cameras> cameras_;
  std::vector<CameraStats> last_stats_;
  std::map<std::string, LatestFrame> latest_;  // By source.
  size_t source_count_;
  std::vector<std::string> failures_;
  std::mutex reading_;
  int readers_ = 0;  // Guarded by the GIL.
  std::atomic<bool> closing_ = false;
};

}  // namespace offramp::python
