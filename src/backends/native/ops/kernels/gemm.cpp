#include "backends/native/ops/kernels/gemm.h"

#include <algorithm>
#include <bit>
#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/native/ops/kernels/gemm.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "backends/native/ops/kernels/dot-inl.h"

HWY_BEFORE_NAMESPACE();
namespace offramp::kernels::HWY_NAMESPACE {

constexpr int64_t kLanes = hn::MaxLanes(Floats());
// A tile's sums must stay in registers: 6 x 4 of 32, or 6 x 2 of 16.
constexpr int kTileVectors = HWY_ARCH_ARM_A64 != 0 || kLanes == 16 ? 4 : 2;
// Six rows of this depth stay in L1 while the panels stream past from L2.
constexpr int64_t kBlockDepth = 576;
constexpr int kStepsPerFetch = 4;

struct Tile {
  const float* rows[kTileRows];
  int64_t length, segments, segment_stride;
  const float* panels;  // At this block's depth.
  int64_t panel_stride;
  const float* bias;
  const int32_t* offsets;
  const float* row_scales;
  const float* column_scales;
  const float* addend;
  float* out;
  int64_t out_stride, end_column;
  Clamp clamp;
  // The weights that follow this block's in memory are fetched bit by bit while it is computed.
  const char* ahead;
  int64_t ahead_step;
};

template <class Tag, class Value>
HWY_INLINE hn::Vec<Tag> load_or_zero(Tag d, const Value* values, int64_t at) {
  return values != nullptr ? hn::LoadU(d, values + at) : hn::Zero(d);
}

template <class Dot, int kRows, int kVectors, class Sum>
HWY_INLINE void add_products(Sum (&sums)[kRows][kVectors], const float* const (&rows)[kTileRows], int64_t k,
                             const float* const (&weights)[kVectors], int64_t depth) {
  const typename Dot::Tag d;
  Sum weight[kVectors];
#pragma GCC unroll 4
  for (int v = 0; v < kVectors; ++v) weight[v] = hn::BitCast(d, hn::Load(Floats(), weights[v] + depth));
#pragma GCC unroll 6
  for (int r = 0; r < kRows; ++r) {
    const Sum word = hn::BitCast(d, hn::Set(Floats(), rows[r][k]));
    if constexpr (kVectors == 2 && requires { Dot::add_two(sums[r], word, weight); }) {
      Dot::add_two(sums[r], word, weight);
    } else {
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) sums[r][v] = Dot::add(sums[r][v], word, weight[v]);
    }
  }
}

/// From integer sums to their values.
template <int kRows, int kVectors>
HWY_INLINE void rescale(const Words (&sums)[kRows][kVectors], const Tile& tile, int64_t column,
                        Vector (&values)[kRows][kVectors]) {
  const Floats d;
#pragma GCC unroll 4
  for (int v = 0; v < kVectors; ++v) {
    const Vector scale = hn::LoadU(d, tile.column_scales + column + v * kLanes);
    const Vector bias = load_or_zero(d, tile.bias, column + v * kLanes);
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r)
      values[r][v] =
          hn::MulAdd(hn::Mul(hn::ConvertTo(d, sums[r][v]), hn::Set(d, tile.row_scales[r])), scale, bias);
  }
}

/// For a vector that hangs over the matrix's edge.
template <bool kAdds>
HWY_INLINE void store_part(Vector sum, Vector low, Vector high, int64_t count, const float* addend,
                           float* out) {
  const Floats d;
  HWY_ALIGN float spare[kLanes] = {};
  if constexpr (kAdds) {
    hn::SafeCopyN(count, d, addend, spare);
    sum = hn::Add(sum, hn::Load(d, spare));
  }
  hn::Store(hn::Min(high, hn::Max(low, sum)), d, spare);
  hn::SafeCopyN(count, d, spare, out);
}

template <bool kAdds, int kRows, int kVectors>
HWY_INLINE void store_tile(const Vector (&values)[kRows][kVectors], const Tile& tile, int64_t column) {
  const Floats d;
  const Vector low = hn::Set(d, tile.clamp.low);
  const Vector high = hn::Set(d, tile.clamp.high);
  const float* const addend = tile.addend;
  float* const out = tile.out;
  const int64_t stride = tile.out_stride;
  const int64_t in_last = tile.end_column - column - (kVectors - 1) * kLanes;
#pragma GCC unroll 6
  for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      const int64_t at = r * stride + column + v * kLanes;
      if (kVectors <= kTileVectors / 2 && v == kVectors - 1 && in_last < kLanes) {
        store_part<kAdds>(values[r][v], low, high, in_last, kAdds ? addend + at : nullptr, out + at);
      } else {
        const Vector sum = kAdds ? hn::Add(values[r][v], hn::LoadU(d, addend + at)) : values[r][v];
        hn::StoreU(hn::Min(high, hn::Max(low, sum)), d, out + at);
      }
    }
  }
}

template <int kRows, int kVectors>
HWY_INLINE void finish_tile(const Vector (&values)[kRows][kVectors], const Tile& tile, int64_t column) {
  tile.addend != nullptr ? store_tile<true>(values, tile, column) : store_tile<false>(values, tile, column);
}

template <class Dot, int kRows, int kVectors>
HWY_INLINE void multiply_tile(Tile& tile, int64_t column) {
  using Sum = hn::Vec<typename Dot::Tag>;
  Sum sums[kRows][kVectors];
  const float* weights[kVectors];
#pragma GCC unroll 4
  for (int v = 0; v < kVectors; ++v) {
    const auto first = static_cast<uint64_t>(column + v * kLanes);
    weights[v] = v * kLanes % kPanel != 0 ? weights[v - 1] + kLanes
                                          : tile.panels + first / kPanel * tile.panel_stride + first % kPanel;
    if constexpr (std::is_same_v<Sum, Words>) {
      sums[0][v] = load_or_zero(Integers(), tile.offsets, column + v * kLanes);
    } else {
      sums[0][v] = load_or_zero(Floats(), tile.bias, column + v * kLanes);
    }
#pragma GCC unroll 6
    for (int r = 1; r < kRows; ++r) sums[r][v] = sums[0][v];
  }
  // The sums take long enough to hide the fetch of the lines that they are added to and stored in.
#pragma GCC unroll 6
  for (int r = 0; r < kRows; ++r) {
    __builtin_prefetch(tile.out + r * tile.out_stride + column, 1);
    if (tile.addend != nullptr) __builtin_prefetch(tile.addend + r * tile.out_stride + column);
  }
  const char* ahead = tile.ahead;
  const int64_t segments = std::is_same_v<Dot, DotF32> ? tile.segments : 1;
  for (int64_t segment = 0, depth = 0; segment < segments; ++segment) {
    int64_t k = segment * tile.segment_stride;
    const int64_t end = k + tile.length;
    for (; k + kStepsPerFetch <= end; k += kStepsPerFetch, depth += kStepsPerFetch * kPanel) {
      __builtin_prefetch(ahead += tile.ahead_step, 0, 2);
#pragma GCC unroll 4
      for (int step = 0; step < kStepsPerFetch; ++step)
        add_products<Dot>(sums, tile.rows, k + step, weights, depth + step * kPanel);
    }
#pragma GCC unroll 1
    for (; k < end; ++k, depth += kPanel) add_products<Dot>(sums, tile.rows, k, weights, depth);
  }
  tile.ahead = ahead;
  if constexpr (std::is_same_v<Sum, Words>) {
    Vector values[kRows][kVectors];
    rescale(sums, tile, column, values);
    finish_tile(values, tile, column);
  } else {
    finish_tile(sums, tile, column);
  }
}

/// Only tiles of up to half the full width may hang over the edge.
template <class Dot, int kRows>
HWY_NOINLINE void multiply_strip(Tile& tile, Range columns) {
  int64_t column = columns.begin;
  if constexpr (kTileVectors == 4) {
    // A lone vector cannot keep the multipliers busy, so five are three and two, if those begin at panels.
    const auto five_left = [&] { return kLanes == kPanel && column + 5 * kLanes == columns.end; };
    for (; column + 4 * kLanes <= columns.end && !five_left(); column += 4 * kLanes)
      multiply_tile<Dot, kRows, 4>(tile, column);
    if (column + 3 * kLanes <= columns.end) {
      multiply_tile<Dot, kRows, 3>(tile, column);
      column += 3 * kLanes;
    }
  }
  constexpr int64_t kLeastForTwo = kTileVectors == 4 ? kLanes + 1 : 2 * kLanes;
  for (; column + kLeastForTwo <= columns.end; column += 2 * kLanes)
    multiply_tile<Dot, kRows, 2>(tile, column);
  for (; column < columns.end; column += kLanes) multiply_tile<Dot, kRows, 1>(tile, column);
}

/// Runs one block of the depth over all the rows. Strips of 6, 4, 2 and 1 rows keep the code small.
template <class Dot>
HWY_INLINE void multiply_strips(const Gemm& gemm, Tile& tile, int64_t offset, const float* addend, Range rows,
                                Range columns) {
  for (int64_t row = rows.begin, count = 0; row < rows.end; row += count) {
    const int64_t left = rows.end - row;
    count = left == 8           ? 4
            : left >= kTileRows ? kTileRows
                                : static_cast<int64_t>(std::bit_floor<uint64_t>(left));
    for (int64_t r = 0; r < count; ++r) tile.rows[r] = gemm.rows.row(row + r) + offset;
    tile.row_scales = gemm.row_scales != nullptr ? gemm.row_scales + row : nullptr;
    tile.addend = addend != nullptr ? addend + row * gemm.out_stride : nullptr;
    tile.out = gemm.out + row * gemm.out_stride;
    if (count == kTileRows) multiply_strip<Dot, kTileRows>(tile, columns);
    if (count == 4) multiply_strip<Dot, 4>(tile, columns);
    if (count == 2) multiply_strip<Dot, 2>(tile, columns);
    if (count == 1) multiply_strip<Dot, 1>(tile, columns);
  }
}

template <class Dot>
HWY_NOINLINE void multiply_block(const Gemm& gemm, Range rows, Range columns) {
  const Rows& left = gemm.rows;
  const int64_t depth = left.depth();
  const bool whole = depth <= kBlockDepth;
  const int64_t blocks_per_segment = (left.length + kBlockDepth - 1) / kBlockDepth;
  const int64_t block_length = (left.length + blocks_per_segment - 1) / blocks_per_segment;
  const int64_t strips = (rows.end - rows.begin + kTileRows - 1) / kTileRows;
  Tile tile{};
  tile.segments = whole ? left.segments : 1;
  tile.segment_stride = left.segment_stride;
  tile.panel_stride = depth * kPanel;
  tile.column_scales = gemm.column_scales;
  tile.out_stride = gemm.out_stride;
  tile.end_column = columns.end;
  tile.ahead = reinterpret_cast<const char*>(gemm.panels + columns.end * depth);
  tile.ahead_step = gemm.fetch_ahead ? kStepsPerFetch * kTileVectors * kLanes * 4 / strips : 0;
  for (int64_t done = 0; done < depth; done += tile.length * tile.segments) {
    const int64_t within = done % left.length;
    tile.length = std::min(block_length, left.length - within);
    tile.panels = gemm.panels + done * kPanel;
    tile.bias = done == 0 ? gemm.bias : nullptr;
    tile.offsets = done == 0 ? gemm.offsets : nullptr;
    tile.clamp = done + tile.length * tile.segments == depth ? gemm.clamp : Clamp{};
    multiply_strips<Dot>(gemm, tile, done / left.length * left.segment_stride + within,
                         done == 0 ? gemm.residual : gemm.out, rows, columns);
  }
}

void gemm_block(const Gemm& gemm, Range rows, Range columns) {
  if (gemm.precision == Precision::f32) return multiply_block<DotF32>(gemm, rows, columns);
  if (gemm.precision == Precision::int16) return multiply_block<DotInt16>(gemm, rows, columns);
  if (gemm.precision == Precision::int8) return multiply_block<DotInt8>(gemm, rows, columns);
  if (has_native_bf16()) return multiply_block<DotNativeBf16>(gemm, rows, columns);
  multiply_block<DotBf16>(gemm, rows, columns);
}

bool int8_pairs_saturate() {
  return HWY_ARCH_X86_64 != 0 && HWY_TARGET > HWY_AVX3_DL && HWY_TARGET <= HWY_AVX2;
}

bool speeds_up(Precision precision) {
  if (precision == Precision::int8) return HWY_ARCH_X86_64 != 0 && HWY_TARGET <= HWY_AVX3_DL;
  return precision == Precision::int16 && HWY_ARCH_X86_64 != 0 && HWY_TARGET <= HWY_SSE4;
}

}  // namespace offramp::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace offramp::kernels {

HWY_EXPORT(gemm_block);
void gemm_block(const Gemm& gemm, Range rows, Range columns) {
  HWY_DYNAMIC_DISPATCH(gemm_block)(gemm, rows, columns);
}

HWY_EXPORT(int8_pairs_saturate);
bool int8_pairs_saturate() { return HWY_DYNAMIC_DISPATCH(int8_pairs_saturate)(); }

HWY_EXPORT(speeds_up);
bool speeds_up(Precision precision) { return HWY_DYNAMIC_DISPATCH(speeds_up)(precision); }

}  // namespace offramp::kernels
#endif
