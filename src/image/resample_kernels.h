#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace offramp::kernels {

/// How many floats past the end of a line the kernels may read.
inline constexpr int kLinePadding = 4;

/// A one-dimensional filter: output `i` is the sum of `taps` inputs from `first[i]`, times its weights.
struct Filter {
  const int* first;
  const float* weights;  ///< [outputs][taps]
  int taps;
};

/// Turns four raw samples into one network input: clamp(mix * samples + offset, 0, 255) * scale + shift.
struct ColourTransform {
  float mix[3][4];  ///< [sample][output]; the fourth output is unused.
  float offset[4];
  float scale[4];
  float shift[4];
};

struct Channels {
  std::array<float*, 3> first;
  int64_t step;  ///< From one pixel to the next.
};

/// Output line `y` of the vertical pass, over `count` bytes of each line.
void resample_down(const uint8_t* pixels, std::ptrdiff_t stride, int64_t count, Filter filter, int64_t y,
                   float* line);

/// The horizontal pass over pixels that lie `step` floats apart, giving `width` pixels of three floats.
/// Reads four floats at every pixel.
void resample_across(const float* line, int64_t step, Filter filter, const ColourTransform& colour,
                     int64_t width, const Channels& out);

/// Lines of Y, U and V, whose chroma samples lie `chroma_step` floats apart and each serve two pixels.
struct YuvLines {
  const float *luma, *u, *v;
  int chroma_step;
};

/// The horizontal pass for a filter of two taps, into three planes. It leaves the last few pixels, and
/// returns how many it made.
int64_t resample_yuv_across(const YuvLines& lines, Filter filter, const ColourTransform& colour,
                            int64_t width, const std::array<float*, 3>& out);

}  // namespace offramp::kernels
