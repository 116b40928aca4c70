#pragma once

#include "media/ffmpeg.h"
#include "offramp/detection_stream.h"

namespace offramp {

/// Draws with FFmpeg's filters. They take boxes and labels as side data, so no label is ever parsed.
class Painter {
 public:
  /// `format` is RGB24, or YUV420P in BT.601.
  Painter(Size size, AVPixelFormat format)
      : size_(size), format_(format), font_size_(std::max(11, size.height / 36)) {}

  /// Boxes are green when fresh and blue when reused.
  ffmpeg::Owned<AVFrame> paint(const FrameView& view, const FrameResult& result);
  Size size() const { return size_; }

 private:
  void attach_boxes(AVFrame& frame, const std::vector<Detection>& detections) const;

  Size size_;
  AVPixelFormat format_;
  int font_size_;
  std::array<ffmpeg::FilterChain, 3> chains_;  // One for each look, since loading a font is slow.
};

}  // namespace offramp
