#pragma once

#include "convert.h"
#include "offramp/detection_stream.h"

namespace offramp::python {

/// A way back to a result's frame. Results would fill any memory if each held its own.
/// It is used, and destroyed, with the GIL held.
class FrameKeeper {
 public:
  class Recording;

  /// A decoded frame, and the recording that can give it again, if any.
  FrameKeeper(Picture picture, std::shared_ptr<Recording> recording);
  /// The caller's own. With `hold`, it stays alive until `let_go`.
  FrameKeeper(const py::object& image, const FrameView& view, std::string format, bool hold);

  static std::shared_ptr<Recording> recording(const Path& path);

  /// When the stream has gone on.
  void let_go();
  Picture picture(int64_t frame) const;

 private:
  Picture picture_;
  std::shared_ptr<Recording> recording_;
  py::object image_, weak_image_;
  std::string format_, fingerprint_;
};

struct VideoResult : FrameResult {
  std::shared_ptr<FrameKeeper> keeper;
};

/// Has one stream's latest result alone hold its frame.
class LatestFrame {
 public:
  VideoResult pass_on(FrameResult result, FrameKeeper keeper);

 private:
  std::weak_ptr<FrameKeeper> latest_;
};

}  // namespace offramp::python
