#pragma once

#include "media/ffmpeg.h"
#include "offramp/detection_stream.h"

namespace offramp {

/// Draws with FFmpeg's filters. They take boxes and labels as side data, so no label is ever parsed.
class Painter {
 public:
  /// `format` is RGB24, or YUV420P in BT.601.
  Painter(Size size, AVPixelFormat format)
      : size_(size), format_(format), font_size_(std::max(12, size.height / 40)) {}

  /// Each track has its colour. Other boxes are green when fresh and blue when reused.
  ffmpeg::Owned<AVFrame> paint(const FrameView& view, const FrameResult& result);
  Size size() const { return size_; }

 private:
  static constexpr int kColours = 10;
  enum Layer { kOutlines, kCaptions };

  /// The boxes are in the frame's pixels, and have one colour. A caption's box is its own.
  ffmpeg::Owned<AVFrame> draw(ffmpeg::Owned<AVFrame> frame, Layer layer, int colour,
                              const std::vector<Detection>& boxes);

  Size size_;
  AVPixelFormat format_;
  int font_size_;
  ffmpeg::FilterChain scaling_;
  std::array<std::array<ffmpeg::FilterChain, kColours>, 2>
      chains_;  // One for each look, since loading a font is slow.
};

}  // namespace offramp
