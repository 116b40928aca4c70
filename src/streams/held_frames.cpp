#include "streams/held_frames.h"

#include <cmath>
#include <utility>

#include "image/reduce.h"

namespace offramp {
const Frame* HeldFrames::read(FrameSource& recording, int64_t index) {
  if (!upcoming_) upcoming_ = source_.next(recording);
  if (!upcoming_) return nullptr;
  if (frames_.empty()) first_ = index;
  frames_.push_back({{*upcoming_, blank_result(*upcoming_)}, *upcoming_});
  upcoming_.reset();
  upcoming_ = source_.next(recording);
  return &frames_.back().detected.frame;
}

void HeldFrames::reduce_newest(const RegionGrid& grid, bool keep_picture) {
  constexpr float kLeastReduction = 1.5F;
  const auto stride = static_cast<float>(grid.stride);
  if (grid.cell.width() < kLeastReduction * stride) return;
  auto& [detected, for_detector] = frames_.back();
  const auto side = [&](int length, float cell) {
    return std::max(1, static_cast<int>(std::lround(static_cast<float>(length) * stride / cell)));
  };
  const Size size = detected.result.size;
  for_detector = reduced(for_detector.view,
                         {side(size.width, grid.cell.width()), side(size.height, grid.cell.height())});
  if (!keep_picture) static_cast<Picture&>(detected.frame) = {};
}

DetectedFrame HeldFrames::take() {
  DetectedFrame oldest = std::move(frames_.front().detected);
  frames_.pop_front();
  ++first_;
  return oldest;
}

DetectorInput HeldFrames::input(int64_t index) const {
  const Held& held = frames_[index - first_];
  return {held.for_detector.view, held.detected.result.size};
}

int64_t most_held(const FrameView& frame) {
  constexpr int64_t kMostBytes = int64_t{72} << 20, kMostFrames = 240;
  int64_t bytes = 0;
  for (int plane = 0; plane < frame.plane_count(); ++plane)
    bytes += int64_t{frame.plane_size(plane).width} * frame.plane_size(plane).height *
             frame.bytes_per_pixel(plane);
  return std::clamp<int64_t>(kMostBytes / bytes, 1, kMostFrames);
}

}  // namespace offramp
