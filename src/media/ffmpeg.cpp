#include "media/ffmpeg.h"

extern "C" {
#include <libavfilter/buffersink.h>
#include <libavfilter/buffersrc.h>
#include <libavutil/imgutils.h>
}

#include <algorithm>
#include <array>

#include "offramp/error.h"

namespace offramp::ffmpeg {
namespace {

constexpr std::pair<AVPixelFormat, PixelFormat> kFormats[] = {
    {AV_PIX_FMT_YUV420P, PixelFormat::i420}, {AV_PIX_FMT_YUVJ420P, PixelFormat::i420},
    {AV_PIX_FMT_NV12, PixelFormat::nv12},    {AV_PIX_FMT_GRAY8, PixelFormat::grey},
    {AV_PIX_FMT_RGB24, PixelFormat::rgb},    {AV_PIX_FMT_BGR24, PixelFormat::bgr},
    {AV_PIX_FMT_RGB0, PixelFormat::rgbx},    {AV_PIX_FMT_BGR0, PixelFormat::bgrx}};

constexpr std::pair<AVColorSpace, YuvMatrix> kMatrices[] = {{AVCOL_SPC_SMPTE170M, YuvMatrix::bt601},
                                                            {AVCOL_SPC_BT709, YuvMatrix::bt709},
                                                            {AVCOL_SPC_BT2020_NCL, YuvMatrix::bt2020}};

template <class Table, class Theirs>
auto ours_for(const Table& table, Theirs theirs) {
  const auto* row =
      std::find_if(std::begin(table), std::end(table), [&](const auto& r) { return r.first == theirs; });
  return row == std::end(table) ? std::nullopt : std::optional(row->second);
}

template <class Table, class Ours>
auto theirs_for(const Table& table, Ours ours) {
  return std::find_if(std::begin(table), std::end(table), [&](const auto& row) { return row.second == ours; })
      ->first;
}

}  // namespace

std::string error_text(int code) {
  std::array<char, AV_ERROR_MAX_STRING_SIZE> text{};
  av_strerror(code, text.data(), text.size());
  return text.data();
}

void quiet_default_log() {
  [[maybe_unused]] static const bool once = [] {
    if (av_log_get_level() == AV_LOG_INFO) av_log_set_level(AV_LOG_QUIET);
    return true;
  }();
}

Owned<AVFrame> allocate_frame(AVPixelFormat format, Size size) {
  Owned<AVFrame> frame = own(av_frame_alloc());
  frame->format = format;
  frame->width = size.width;
  frame->height = size.height;
  if (const int status = av_frame_get_buffer(frame.get(), 0); status < 0) {
    throw InputError("cannot hold a ", size.width, "x", size.height, " picture: ", error_text(status));
  }
  return frame;
}

bool is_viewable(const AVFrame& frame) { return ours_for(kFormats, frame.format).has_value(); }

Picture to_picture(Owned<AVFrame> frame) {
  FrameView view{
      .format = ours_for(kFormats, frame->format).value(),
      .size = {frame->width, frame->height},
      .matrix = ours_for(kMatrices, frame->colorspace).value_or(YuvMatrix::bt601),
      .full_range = frame->color_range == AVCOL_RANGE_JPEG || frame->format == AV_PIX_FMT_YUVJ420P};
  for (int plane = 0; plane < view.plane_count(); ++plane)
    view.planes[plane] = {frame->data[plane], frame->linesize[plane]};
  return {view, std::shared_ptr<AVFrame>(std::move(frame))};
}

Owned<AVFrame> copy_of(const FrameView& view) {
  view.check();
  Owned<AVFrame> frame = allocate_frame(theirs_for(kFormats, view.format), view.size);
  if (view.plane_count() > 1) {
    frame->colorspace = theirs_for(kMatrices, view.matrix);
    frame->color_range = view.full_range ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
  }
  for (int plane = 0; plane < view.plane_count(); ++plane) {
    const Size size = view.plane_size(plane);
    av_image_copy_plane(frame->data[plane], frame->linesize[plane], view.planes[plane].data,
                        static_cast<int>(view.planes[plane].stride), size.width * view.bytes_per_pixel(plane),
                        size.height);
  }
  return frame;
}

Owned<AVFrame> FilterChain::run(Owned<AVFrame> frame, const std::string& filters) {
  const auto check = [&](int status) {
    if (status < 0) throw InputError("FFmpeg's filters failed (", filters, "): ", error_text(status));
  };
  const std::string text = concat("buffer@in=video_size=", frame->width, "x", frame->height,
                                  ":pix_fmt=", frame->format, ":time_base=1/1,", filters, ",buffersink@out");
  if (text != built_for_) {
    built_for_.clear();
    graph_ = own(avfilter_graph_alloc());
    graph_->nb_threads = 1;
    check(avfilter_graph_parse_ptr(graph_.get(), text.c_str(), nullptr, nullptr, nullptr));
    check(avfilter_graph_config(graph_.get(), nullptr));
    source_ = avfilter_graph_get_filter(graph_.get(), "buffer@in");
    sink_ = avfilter_graph_get_filter(graph_.get(), "buffersink@out");
    built_for_ = text;
  }
  check(av_buffersrc_add_frame(source_, frame.get()));
  check(av_buffersink_get_frame(sink_, frame.get()));
  return frame;
}

}  // namespace offramp::ffmpeg
