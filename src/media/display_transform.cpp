#include "media/display_transform.h"

extern "C" {
#include <libavutil/pixdesc.h>
}

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/text.h"
#include "offramp/error.h"

namespace offramp {
namespace {

/// The field that was captured first, or null for a progressive frame.
const char* first_field(const AVFrame& frame) {
#ifdef AV_FRAME_FLAG_INTERLACED
  const bool interlaced = (frame.flags & AV_FRAME_FLAG_INTERLACED) != 0;
  const bool top = (frame.flags & AV_FRAME_FLAG_TOP_FIELD_FIRST) != 0;
#else
  const bool interlaced = frame.interlaced_frame != 0;
  const bool top = frame.top_field_first != 0;
#endif
  if (!interlaced || frame.height < 4) return nullptr;
  return top ? "top" : "bottom";
}

std::string conversion(const AVFrame& frame) {
  const AVPixFmtDescriptor& format = *av_pix_fmt_desc_get(static_cast<AVPixelFormat>(frame.format));
  // Full chroma interpolation also selects the exact path for 16-bit RGB.
  const std::string exact = ":flags=bicubic+full_chroma_int+full_chroma_inp+accurate_rnd";
  if ((format.flags & (AV_PIX_FMT_FLAG_ALPHA | AV_PIX_FMT_FLAG_PAL)) != 0) return exact + ",format=rgba";
  if ((format.flags & AV_PIX_FMT_FLAG_RGB) != 0) return exact + ",format=rgb24";
  return format.nb_components == 1 ? ":out_range=full,format=gray" : ":out_range=limited,format=yuv420p";
}

/// FFmpeg's scaler takes all grey for full range.
void stretch_grey(AVFrame& frame) {
  if (av_frame_make_writable(&frame) < 0) throw std::bad_alloc();
  for (int y = 0; y < frame.height; ++y) {
    uint8_t* line = frame.data[0] + std::ptrdiff_t{y} * frame.linesize[0];
    for (int x = 0; x < frame.width; ++x) line[x] = std::clamp(((line[x] - 16) * 255 + 109) / 219, 0, 255);
  }
}

void lay_over_white(AVFrame& frame) {
  if (av_frame_make_writable(&frame) < 0) throw std::bad_alloc();
  for (int y = 0; y < frame.height; ++y) {
    uint8_t* pixel = frame.data[0] + std::ptrdiff_t{y} * frame.linesize[0];
    for (int x = 0; x < frame.width; ++x, pixel += 4) {
      for (int channel = 0; channel < 3; ++channel)
        pixel[channel] = 255 - ((255 - pixel[channel]) * pixel[3] + 127) / 255;
    }
  }
  frame.format = AV_PIX_FMT_RGB0;
}

}  // namespace

Orientation Orientation::from_exif(int tag) {
  return {.transpose = tag >= 5 && tag <= 8,
          .mirror = tag == 2 || tag == 3 || tag == 6 || tag == 7,
          .flip = tag == 3 || tag == 4 || tag == 7 || tag == 8};
}

// The matrix takes a stored point (p, q) to (m[0] p + m[3] q, m[1] p + m[4] q).
Orientation Orientation::from_display_matrix(const int32_t* matrix) {
  const bool transpose = std::abs(int64_t{matrix[1]}) > std::abs(int64_t{matrix[0]});
  return {transpose, matrix[transpose ? 3 : 0] < 0, matrix[transpose ? 1 : 4] < 0};
}

Picture DisplayTransform::operator()(ffmpeg::Owned<AVFrame> frame, AVRational pixel_aspect) {
  const double stretch = pixel_aspect.num > 0 && pixel_aspect.den > 0 ? av_q2d(pixel_aspect) : 1;
  const Size shown{static_cast<int>(std::clamp(std::round(frame->width * stretch), 1.0, 1e9)), frame->height};
  check_picture_size(shown);

  const bool limited = frame->color_range == AVCOL_RANGE_MPEG;
  std::vector<std::string> steps;
  const char* field = may_have_fields_ ? first_field(*frame) : nullptr;
  // The better deinterlacers look at the next frame, which a result must not depend on.
  if (field != nullptr) steps.push_back(concat("field=", field));
  if (field != nullptr || shown.width != frame->width || !ffmpeg::is_viewable(*frame)) {
    steps.push_back(concat("scale=w=", shown.width, ":h=", shown.height, conversion(*frame)));
  }
  if (orientation_.transpose) steps.emplace_back("transpose=cclock_flip");
  if (orientation_.mirror) steps.emplace_back("hflip");
  if (orientation_.flip) steps.emplace_back("vflip");
  if (!steps.empty()) frame = filters_.run(std::move(frame), join(steps, ","));
  if (frame->format == AV_PIX_FMT_RGBA) lay_over_white(*frame);
  if (frame->format == AV_PIX_FMT_GRAY8 && limited) stretch_grey(*frame);
  return ffmpeg::to_picture(std::move(frame));
}

}  // namespace offramp
