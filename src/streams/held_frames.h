#pragma once

#include <deque>

#include "streams/stream_method.h"

namespace offramp {

/// A frame for the detector.
struct DetectorInput {
  FrameView view;
  Size size;  ///< Of the frame itself, of which `view` may be a smaller copy.
};

/// A recording's frames that have been read and have no result yet. They are counted as the scheduler does.
class HeldFrames {
 public:
  /// Reads one more, which gets this index; null at the end. It looks one further, to know which is the last.
  const Frame* read(FrameSource& recording, int64_t index);
  /// Gives the detector a copy of the newest that is only as large as it would see it, if that is much
  /// smaller.
  void reduce_newest(const RegionGrid& grid, bool keep_picture);
  /// The oldest, with a result that has no boxes yet.
  DetectedFrame take();

  DetectorInput input(int64_t index) const;
  bool empty() const { return frames_.empty(); }
  bool has_more() const { return upcoming_ || !source_.has_ended(); }
  void rethrow_failure() { source_.rethrow_failure(); }

 private:
  struct Held {
    DetectedFrame detected;
    Picture for_detector;
  };

  HeldSource source_;
  std::optional<Frame> upcoming_;
  std::deque<Held> frames_;
  int64_t first_ = 0;
};

/// How many frames a look-ahead may hold.
int64_t most_held(const FrameView& frame);

}  // namespace offramp
