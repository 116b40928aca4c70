#include "backends/native/ops/preprocess.h"

#include "base/parallel.h"

namespace offramp {

void preprocess(const FrameView& frame, const Resampling& resampling, const Normalisation& normalisation,
                float* out) {
  const Resampler shared(frame, resampling, normalisation);
  const Size size = resampling.cropped;
  // Few pieces, since each copies the filters.
  parallel_ranges(size.height, ceil_div(size.height, available_threads() == 1 ? 1 : 4 * available_threads()),
                  [&](int64_t begin, int64_t end) {
                    Resampler own = shared;
                    for (int64_t y = begin; y < end; ++y) {
                      float* const line = out + y * size.width * 3;
                      own.line(y, {line, line + 1, line + 2}, 3);
                    }
                  });
}

}  // namespace offramp
