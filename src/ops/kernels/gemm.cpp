#include "ops/kernels/gemm.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/gemm.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace offramp::kernels::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, kPanel>;
using Vector = hn::Vec<Floats>;
constexpr int64_t kLanes = hn::MaxLanes(Floats());
// A tile's sums must stay in registers: 6 x 4 of 32, or 6 x 2 of 16.
constexpr int kTileVectors = HWY_ARCH_ARM_A64 != 0 || kLanes == 16 ? 4 : 2;
// Six rows of this depth stay in L1 while the panels stream past from L2.
constexpr int64_t kBlockDepth = 512;

struct Tile {
  const float* rows[kTileRows];
  int64_t length, segments, segment_stride;
  const float* panels;  // At this block's depth.
  int64_t panel_stride;
  const float* bias;
  const float* addend;
  float* out;
  int64_t out_stride;
  Clamp clamp;
};

// `column` selects the weights and bias, `place` the columns of `addend` and `out`.
template <int kRows, int kVectors>
HWY_INLINE void multiply_tile(const Tile& tile, int64_t column, int64_t place) {
  const Floats d;
  Vector sums[kRows][kVectors];
  const float* weights[kVectors];
#pragma GCC unroll 4
  for (int v = 0; v < kVectors; ++v) {
    const auto first = static_cast<uint64_t>(column + v * kLanes);
    weights[v] = v * kLanes % kPanel != 0 ? weights[v - 1] + kLanes
                                          : tile.panels + first / kPanel * tile.panel_stride + first % kPanel;
    const Vector bias = tile.bias != nullptr ? hn::LoadU(d, tile.bias + first) : hn::Zero(d);
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) sums[r][v] = bias;
  }
  // The sums take long enough to hide the fetch of the lines that they are added to and stored in.
#pragma GCC unroll 6
  for (int r = 0; r < kRows; ++r) {
    __builtin_prefetch(tile.out + r * tile.out_stride + place, 1);
    if (tile.addend != nullptr) __builtin_prefetch(tile.addend + r * tile.out_stride + place);
  }
  for (int64_t segment = 0, depth = 0; segment < tile.segments; ++segment) {
    const int64_t begin = segment * tile.segment_stride;
#pragma GCC unroll 4
    for (int64_t k = begin; k < begin + tile.length; ++k, depth += kPanel) {
      Vector weight[kVectors];
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) weight[v] = hn::Load(d, weights[v] + depth);
#pragma GCC unroll 6
      for (int r = 0; r < kRows; ++r) {
        const Vector value = hn::Set(d, tile.rows[r][k]);
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(value, weight[v], sums[r][v]);
      }
    }
  }
  const Vector low = hn::Set(d, tile.clamp.low);
  const Vector high = hn::Set(d, tile.clamp.high);
  const float* const addend = tile.addend;
  float* const out = tile.out;
  const int64_t stride = tile.out_stride;
#pragma GCC unroll 6
  for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      const int64_t at = r * stride + place + v * kLanes;
      const Vector sum = addend != nullptr ? hn::Add(sums[r][v], hn::LoadU(d, addend + at)) : sums[r][v];
      hn::StoreU(hn::Min(high, hn::Max(low, sum)), d, out + at);
    }
  }
}

// The last columns, when they do not fill a vector, go through a spare tile.
template <int kRows>
HWY_NOINLINE void multiply_ragged_edge(const Tile& tile, int64_t column, int64_t count) {
  float spare[kRows * kLanes] = {};
  Tile edge = tile;
  edge.addend = edge.out = spare;
  edge.out_stride = kLanes;
  for (int r = 0; r < kRows && tile.addend != nullptr; ++r) {
    std::copy_n(tile.addend + r * tile.out_stride + column, count, spare + r * kLanes);
  }
  multiply_tile<kRows, 1>(edge, column, 0);
  for (int r = 0; r < kRows; ++r)
    std::copy_n(spare + r * kLanes, count, tile.out + r * tile.out_stride + column);
}

template <int kRows>
HWY_NOINLINE void multiply_strip(const Tile& tile, Range columns) {
  int64_t column = columns.begin;
  for (; column + kTileVectors * kLanes <= columns.end; column += kTileVectors * kLanes) {
    multiply_tile<kRows, kTileVectors>(tile, column, column);
  }
  if (kTileVectors > 2 && column + 2 * kLanes <= columns.end) {
    multiply_tile<kRows, 2>(tile, column, column);
    column += 2 * kLanes;
  }
  if (column + kLanes <= columns.end) {
    multiply_tile<kRows, 1>(tile, column, column);
    column += kLanes;
  }
  if (column < columns.end) multiply_ragged_edge<kRows>(tile, column, columns.end - column);
}

void gemm_block(const Gemm& gemm, Range rows, Range columns) {
  constexpr decltype(&multiply_strip<1>) kStrips[kTileRows] = {multiply_strip<1>, multiply_strip<2>,
                                                               multiply_strip<3>, multiply_strip<4>,
                                                               multiply_strip<5>, multiply_strip<6>};
  const Rows& left = gemm.rows;
  const int64_t depth = left.depth();
  const bool whole = depth <= kBlockDepth;
  const int64_t blocks_per_segment = (left.length + kBlockDepth - 1) / kBlockDepth;
  const int64_t block_length = (left.length + blocks_per_segment - 1) / blocks_per_segment;
  Tile tile{};
  tile.segments = whole ? left.segments : 1;
  tile.segment_stride = left.segment_stride;
  tile.panel_stride = depth * kPanel;
  tile.out_stride = gemm.out_stride;
  for (int64_t done = 0; done < depth; done += tile.length * tile.segments) {
    const int64_t within = done % left.length;
    const int64_t offset = done / left.length * left.segment_stride + within;
    tile.length = std::min(block_length, left.length - within);
    tile.panels = gemm.panels + done * kPanel;
    tile.bias = done == 0 ? gemm.bias : nullptr;
    tile.clamp = done + tile.length * tile.segments == depth ? gemm.clamp : Clamp{};
    const float* addend = done == 0 ? gemm.residual : gemm.out;
    for (int64_t row = rows.begin; row < rows.end; row += kTileRows) {
      const int64_t count = std::min(kTileRows, rows.end - row);
      for (int64_t r = 0; r < count; ++r) tile.rows[r] = left.row(row + r) + offset;
      tile.addend = addend != nullptr ? addend + row * gemm.out_stride : nullptr;
      tile.out = gemm.out + row * gemm.out_stride;
      kStrips[count - 1](tile, columns);
    }
  }
}

}  // namespace offramp::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace offramp::kernels {

HWY_EXPORT(gemm_block);
void gemm_block(const Gemm& gemm, Range rows, Range columns) {
  HWY_DYNAMIC_DISPATCH(gemm_block)(gemm, rows, columns);
}

}  // namespace offramp::kernels
#endif
