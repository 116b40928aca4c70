#pragma once

#include <cstdint>
#include <limits>

#include "offramp/engine.h"

namespace offramp::kernels {

/// The right-hand matrix is stored in panels, [columns / kPanel][depth][kPanel], for every instruction set.
inline constexpr int64_t kPanel = 16;
inline constexpr int64_t kTileRows = 6;

/// Every activation that we fuse is a clamp.
struct Clamp {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
};

/// The left-hand matrix, read in place. For a convolution a row is the window of one output pixel:
/// `segments` runs of floats, one for each line of the window.
struct Rows {
  const float* data = nullptr;
  int64_t stride = 0;  ///< From one row to the next.
  int64_t length = 0;  ///< Of one segment.
  int64_t segments = 1;
  int64_t segment_stride = 0;
  int64_t per_line = 0;  ///< When not 0, this many rows make a line of output pixels.
  int64_t line_stride = 0;

  int64_t depth() const { return length * segments; }
  const float* row(int64_t index) const {
    return data +
           (per_line == 0 ? index * stride : index / per_line * line_stride + index % per_line * stride);
  }
};

/// out = clamp(rows * panels + bias + residual)
///
/// Both matrices are made of 32-bit words, and the kernel adds up the dot products of pairs of words. A word
/// is one f32, two int16, two bf16 or four int8 values; `narrow.h` says which ones.
struct Gemm {
  Rows rows;
  const float* panels = nullptr;
  const float* bias = nullptr;      ///< Optional for f32. Like every array by column, padded to whole panels.
  const float* residual = nullptr;  ///< Optional; laid out like `out`.
  float* out = nullptr;
  int64_t out_stride = 0;
  Clamp clamp{};
  Precision precision = Precision::f32;
  // Integer sums start from their column's `offsets`, and are multiplied by both scales.
  const int32_t* offsets = nullptr;
  const float* row_scales = nullptr;
  const float* column_scales = nullptr;
  bool fetch_ahead = false;  ///< The weights after a block's will be needed next, and are not in cache.
};

struct Range {
  int64_t begin = 0;
  int64_t end = 0;
};

/// Computes part of the product on the calling thread. `columns` begins at a panel.
void gemm_block(const Gemm& gemm, Range rows, Range columns);

/// Whether this CPU adds int8 products in pairs, in 16 bits, which leaves the weights less range.
bool int8_pairs_saturate();

/// Whether, on this CPU, a precision is clearly faster than every more exact one.
bool speeds_up(Precision precision);

}  // namespace offramp::kernels
