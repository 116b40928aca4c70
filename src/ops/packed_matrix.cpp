#include "ops/packed_matrix.h"

#include <algorithm>

#include "ops/parallel.h"

namespace offramp {

using kernels::kPanel;
using kernels::kTileRows;

int64_t packed_size(int64_t columns, int64_t depth) { return round_up(columns, kPanel) * depth; }

void pack_panels(const StridedMatrix& matrix, float* panels) {
  for (int64_t first = 0; first < matrix.columns; first += kPanel) {
    const int64_t count = std::min(kPanel, matrix.columns - first);
    for (int64_t k = 0; k < matrix.depth; ++k, panels += kPanel) {
      const float* source = matrix.data + first * matrix.column_stride + k * matrix.depth_stride;
      for (int64_t lane = 0; lane < count; ++lane) panels[lane] = source[lane * matrix.column_stride];
      std::fill(panels + count, panels + kPanel, 0.0F);
    }
  }
}

PackedMatrix::PackedMatrix(const float* weights, const float* bias, int64_t columns, int64_t depth)
    : columns_(columns), depth_(depth), panels_(allocate_floats(packed_size(columns, depth + 1))) {
  parallel_ranges(columns, 4 * kPanel, [&](int64_t begin, int64_t end) {
    pack_panels({weights + begin * depth, end - begin, depth, depth, 1}, panels_.get() + begin * depth);
  });
  pack_panels({bias, columns, 1, 1, 0}, panels_.get() + packed_size(columns, depth));
}

kernels::Gemm PackedMatrix::product(const kernels::Rows& rows, float* out, kernels::Clamp clamp,
                                    const float* residual) const {
  return {.rows = rows,
          .panels = panels_.get(),
          .bias = panels_.get() + packed_size(columns_, depth_),
          .residual = residual,
          .out = out,
          .out_stride = columns_,
          .clamp = clamp};
}

void PackedMatrix::multiply(const kernels::Gemm& product, int64_t row_count) const {
  constexpr int64_t kCachedWeights = 64 * 1024;  // Half of a small L2 cache, in floats.
  constexpr int64_t kWidestTile = 4 * kPanel;
  constexpr int64_t kMostRows = 32 * kTileRows;
  const int64_t wanted_tasks = available_threads() == 1 ? 1 : 4 * available_threads();

  int64_t row_blocks = ceil_div(row_count, kMostRows);
  int64_t width =
      std::max(kWidestTile, kCachedWeights / std::min<int64_t>(depth_, 512) / kWidestTile * kWidestTile);
  // Split columns before rows: the weights come from memory, and then each core reads only its share.
  while (width > kWidestTile && row_blocks * ceil_div(columns_, width) < wanted_tasks) width -= kWidestTile;
  const int64_t column_blocks = ceil_div(columns_, width);
  if (row_blocks * column_blocks < available_threads() * 2)
    row_blocks = ceil_div(wanted_tasks, column_blocks);
  const int64_t height = round_up(ceil_div(row_count, row_blocks), kTileRows);
  row_blocks = ceil_div(row_count, height);

  parallel_tasks(row_blocks * column_blocks, [&](int64_t task) {
    const int64_t row = task % row_blocks * height;
    const int64_t column = task / row_blocks * width;
    kernels::gemm_block(product, {row, std::min(row + height, row_count)},
                        {column, std::min(column + width, columns_)});
  });
}

}  // namespace offramp
