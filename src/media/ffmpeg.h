#pragma once

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavfilter/avfilter.h>
#include <libavformat/avformat.h>
}

#include <memory>
#include <string>

#include "offramp/frame.h"

// Ownership and conversions for FFmpeg's types.
namespace offramp::ffmpeg {

struct Free {
  void operator()(AVFrame* frame) const { av_frame_free(&frame); }
  void operator()(AVPacket* packet) const { av_packet_free(&packet); }
  void operator()(AVCodecContext* codec) const { avcodec_free_context(&codec); }
  void operator()(AVFilterGraph* graph) const { avfilter_graph_free(&graph); }
};

template <class Object>
using Owned = std::unique_ptr<Object, Free>;

template <class Object>
Owned<Object> own(Object* object) {
  if (object == nullptr) throw std::bad_alloc();
  return Owned<Object>(object);
}

std::string error_text(int code);

/// Offramp reports problems itself. A log level that the application chose is left alone.
void quiet_default_log();

Owned<AVFrame> allocate_frame(AVPixelFormat format, Size size);

/// Whether `to_picture` takes the frame as it is.
bool is_viewable(const AVFrame& frame);
Picture to_picture(Owned<AVFrame> frame);
Owned<AVFrame> copy_of(const FrameView& view);

/// A chain of filters that gives one frame for each frame. It is rebuilt when its input or text changes.
class FilterChain {
 public:
  Owned<AVFrame> run(Owned<AVFrame> frame, const std::string& filters);

 private:
  std::string built_for_;
  Owned<AVFilterGraph> graph_;
  AVFilterContext* source_ = nullptr;
  AVFilterContext* sink_ = nullptr;
};

}  // namespace offramp::ffmpeg
