#include "media/painter.h"

extern "C" {
#include <libavutil/detection_bbox.h>
#include <libavutil/opt.h>
}

#include <iomanip>

#include "offramp/error.h"
#include "offramp/result_writer.h"

namespace offramp {
namespace {

/// Shaping shrinks drawtext's buffer to one byte, which each label then overruns. Not every FFmpeg has it.
const char* without_shaping() {
  const AVFilter* const filter = avfilter_get_by_name("drawtext");
  const AVClass* options = filter != nullptr ? filter->priv_class : nullptr;
  const bool shapes = av_opt_find(static_cast<void*>(&options), "text_shaping", nullptr, 0,
                                  AV_OPT_SEARCH_FAKE_OBJ) != nullptr;
  return shapes ? ":text_shaping=0" : "";
}

}  // namespace

ffmpeg::Owned<AVFrame> Painter::paint(const FrameView& view, const FrameResult& result) {
  ffmpeg::Owned<AVFrame> frame = ffmpeg::copy_of(view);
  const bool fresh = result.exit == kFullExit;
  std::string filters =
      concat("scale=w=", size_.width, ":h=", size_.height,
             format_ == AV_PIX_FMT_RGB24 ? ",format=rgb24"
                                         : ":out_range=limited:out_color_matrix=bt601,format=yuv420p");
  if (!result.detections.empty()) {
    attach_boxes(*frame, result.detections);
    static const char* const shaping_option = without_shaping();
    const char* colour = fresh ? "0x1A9850" : "0x2C7BE5";
    filters +=
        concat(",drawbox=box_source=side_data_detection_bboxes:thickness=", font_size_ / 6, ":color=", colour,
               ",drawtext=text_source=side_data_detection_bboxes:expansion=none:fontcolor=white:fontsize=",
               font_size_, ":box=1:boxborderw=1:boxcolor=", colour, shaping_option);
  }
  return chains_[result.detections.empty() ? 0 : 1 + static_cast<int>(fresh)].run(std::move(frame), filters);
}

void Painter::attach_boxes(AVFrame& frame, const std::vector<Detection>& detections) const {
  AVDetectionBBoxHeader* boxes = av_detection_bbox_create_side_data(&frame, detections.size());
  if (boxes == nullptr) throw std::bad_alloc();
  for (unsigned index = 0; index < detections.size(); ++index) {
    const Detection& found = detections[index];
    const Box box = found.box.scaled(static_cast<float>(size_.width) / static_cast<float>(frame.width),
                                     static_cast<float>(size_.height) / static_cast<float>(frame.height));
    AVDetectionBBox& drawn = *av_get_detection_bbox(boxes, index);
    drawn.x = static_cast<int>(box.x1);
    drawn.y = static_cast<int>(box.y1);
    drawn.w = std::max(1, static_cast<int>(box.width()));
    drawn.h = std::max(1, static_cast<int>(box.height()));
    const std::string text = concat(found.label, found.track_id < 0 ? "" : concat(" #", found.track_id), " ",
                                    std::fixed, std::setprecision(2), found.score);
    size_t length = std::min(text.size(), sizeof drawn.detect_label - 1);
    while (length > 0 && (text[length] & 0xC0) == 0x80) --length;  // Cut between characters.
    text.copy(drawn.detect_label, length);
  }
}

Picture annotate(const FrameView& frame, const FrameResult& result) {
  ffmpeg::quiet_default_log();
  thread_local std::optional<Painter> painter;
  if (!painter || painter->size() != frame.size) painter.emplace(frame.size, AV_PIX_FMT_RGB24);
  return ffmpeg::to_picture(painter->paint(to_rgb(frame).view, result));
}

}  // namespace offramp
