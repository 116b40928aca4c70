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

constexpr float kLetterWidth = 0.6F;  // Of the font's size, on average.
constexpr int kCaptionGap = 2;        // Pixels.

/// Shaping shrinks drawtext's buffer to one byte, which each label then overruns. Not every FFmpeg has it.
const char* without_shaping() {
  const AVFilter* const filter = avfilter_get_by_name("drawtext");
  const AVClass* options = filter != nullptr ? filter->priv_class : nullptr;
  const bool shapes = av_opt_find(static_cast<void*>(&options), "text_shaping", nullptr, 0,
                                  AV_OPT_SEARCH_FAKE_OBJ) != nullptr;
  return shapes ? ":text_shaping=0" : "";
}

/// All are dark enough for white letters. The first two are also those of boxes without a track.
constexpr std::array kPalette{"0x1A9850", "0x2C7BE5", "0xD7301F", "0x8E44AD", "0xC76A00",
                              "0x00838F", "0xC2185B", "0x6D4C41", "0x3F3FB5", "0x6B7A00"};

std::string caption_of(const Detection& found) {
  std::string text = concat(found.label, found.track_id < 0 ? "" : concat(" #", found.track_id), " ",
                            std::fixed, std::setprecision(2), found.score);
  size_t length = std::min<size_t>(text.size(), AV_DETECTION_BBOX_LABEL_NAME_MAX_SIZE - 1);
  while (length > 0 && (text[length] & 0xC0) == 0x80) --length;  // Cut between characters.
  text.resize(length);
  return text;
}

/// Above the box if that is free. Otherwise, the nearby line that hides least of the captions `taken`.
Box place_caption(const Box& box, float width, float line, Size frame, std::span<const Box> taken) {
  const auto at = [&](float top) {
    return Box{0, 0, width, line}.moved(
        std::max(std::min(box.x1, static_cast<float>(frame.width) - width), 1.0F),
        std::max(std::min(top, static_cast<float>(frame.height) - line), 0.0F));
  };
  const auto hidden = [&](const Box& place) {
    float area = 0;
    for (const Box& other : taken) area += place.intersection(other).area();
    return area;
  };
  return std::ranges::min({at(box.y1 - line), at(box.y2), at(box.y1 - 2 * line), at(box.y2 + line),
                           at(box.y1 - 3 * line), at(box.y2 + 2 * line), at(box.y1)},
                          {}, hidden);
}

}  // namespace

ffmpeg::Owned<AVFrame> Painter::paint(const FrameView& view, const FrameResult& result) {
  static_assert(kPalette.size() == kColours);
  ffmpeg::Owned<AVFrame> frame = scaling_.run(
      ffmpeg::copy_of(view),
      concat("scale=w=", size_.width, ":h=", size_.height,
             format_ == AV_PIX_FMT_RGB24 ? ",format=rgb24"
                                         : ":out_range=limited:out_color_matrix=bt601,format=yuv420p"));
  std::array<std::array<std::vector<Detection>, kColours>, 2> marks;
  std::vector<Box> captions;
  // Older tracks choose first, so that captions keep their places from frame to frame.
  std::vector<Detection> detections = result.detections;
  std::ranges::stable_sort(detections, {}, &Detection::track_id);
  for (Detection& found : detections) {
    found.box = found.box.scaled(static_cast<float>(size_.width) / static_cast<float>(view.size.width),
                                 static_cast<float>(size_.height) / static_cast<float>(view.size.height));
    const int colour = found.track_id > 0         ? (found.track_id - 1) % kColours
                       : result.exit == kFullExit ? 0
                                                  : 1;
    marks[kOutlines][colour].push_back({.box = found.box});
    found.label = caption_of(found);
    found.box = place_caption(found.box, kLetterWidth * static_cast<float>(font_size_ * found.label.size()),
                              static_cast<float>(font_size_ + kCaptionGap), size_, captions);
    captions.push_back(found.box);
    marks[kCaptions][colour].push_back(std::move(found));
  }
  for (const Layer layer : {kOutlines, kCaptions}) {
    for (int colour = 0; colour < kColours; ++colour) {
      if (!marks[layer][colour].empty()) frame = draw(std::move(frame), layer, colour, marks[layer][colour]);
    }
  }
  return frame;
}

ffmpeg::Owned<AVFrame> Painter::draw(ffmpeg::Owned<AVFrame> frame, Layer layer, int colour,
                                     const std::vector<Detection>& boxes) {
  AVDetectionBBoxHeader* const header = av_detection_bbox_create_side_data(frame.get(), boxes.size());
  if (header == nullptr) throw std::bad_alloc();
  for (unsigned index = 0; index < boxes.size(); ++index) {
    const Box& box = boxes[index].box;
    AVDetectionBBox& drawn = *av_get_detection_bbox(header, index);
    drawn.x = static_cast<int>(box.x1);
    drawn.y = static_cast<int>(layer == kOutlines ? box.y1 : box.y2);  // FFmpeg writes above it.
    drawn.w = std::max(1, static_cast<int>(box.width()));
    drawn.h = std::max(1, static_cast<int>(box.height()));
    boxes[index].label.copy(drawn.detect_label, sizeof drawn.detect_label - 1);
  }
  static const char* const shaping_option = without_shaping();
  frame = chains_[layer][colour].run(
      std::move(frame),
      layer == kOutlines
          ? concat("drawbox=box_source=side_data_detection_bboxes:thickness=", font_size_ / 6,
                   ":color=", kPalette[colour])
          : concat("drawtext=text_source=side_data_detection_bboxes:expansion=none:fontcolor=white:fontsize=",
                   font_size_, ":box=1:boxborderw=1:boxcolor=", kPalette[colour], shaping_option));
  av_frame_remove_side_data(frame.get(), AV_FRAME_DATA_DETECTION_BBOXES);
  return frame;
}

Picture annotate(const FrameView& frame, const FrameResult& result) {
  ffmpeg::quiet_default_log();
  thread_local std::optional<Painter> painter;
  if (!painter || painter->size() != frame.size) painter.emplace(frame.size, AV_PIX_FMT_RGB24);
  return ffmpeg::to_picture(painter->paint(to_rgb(frame).view, result));
}

}  // namespace offramp
