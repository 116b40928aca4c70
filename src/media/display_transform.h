#pragma once

#include "media/ffmpeg.h"

namespace offramp {

/// What turns a stored picture upright, in this order.
struct Orientation {
  bool transpose = false;
  bool mirror = false;
  bool flip = false;

  static Orientation from_exif(int tag);
  static Orientation from_display_matrix(const int32_t* matrix);
};

/// Turns decoded frames into what a player shows: one field, square pixels, upright, eight bits.
/// A frame that needs none of that is not copied.
class DisplayTransform {
 public:
  explicit DisplayTransform(Orientation orientation = {}, bool may_have_fields = false)
      : orientation_(orientation), may_have_fields_(may_have_fields) {}
  Picture operator()(ffmpeg::Owned<AVFrame> frame, AVRational pixel_aspect = {1, 1});

 private:
  Orientation orientation_;
  bool may_have_fields_;
  ffmpeg::FilterChain filters_;
};

}  // namespace offramp
