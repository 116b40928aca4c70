#include "backends/native/ops/packed_matrix.h"

#include <algorithm>

#include "backends/native/ops/narrow_weights.h"
#include "base/parallel.h"
#include "offramp/error.h"

namespace offramp {

namespace {

using kernels::kPanel;
using kernels::kTileRows;

constexpr int64_t kCachedWords = int64_t{32} * 1024;  // A quarter of a small L2 cache.

Precision precision_for(int64_t columns, int64_t depth, Precision wanted) {
  // Narrowing a row takes about as long as 16 of its f32 dot products.
  if (columns < 24 || depth < 16 || columns * depth < 1024) return Precision::f32;
  // A small layer's time goes to narrowing and storing, while its rounding makes half of a network's error.
  return wanted == Precision::int8 && columns * depth <= 32768 ? Precision::int16 : wanted;
}

}  // namespace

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

PackedMatrix::PackedMatrix(const float* weights, const float* bias, int64_t columns, int64_t depth,
                           const MatrixFormat& format)
    : precision_(precision_for(columns, depth, format.precision)),
      columns_(columns),
      words_(kernels::word_count(precision_, depth)),
      panels_(allocate_floats(packed_size(columns, words_))),
      bias_(round_up(columns, kPanel)),
      scales_(bias_.size()),
      offsets_(bias_.size()),
      observer_(format.observer) {
  if (bias != nullptr) std::copy_n(bias, columns, bias_.begin());
  if (precision_ == Precision::int8) {
    if (std::ssize(format.inputs->mean) != depth)
      throw ModelError("the calibration does not fit the network");
    balance_ = balance_inputs(weights, columns, *format.inputs);
    is_signed_ = format.inputs->is_signed;
  }
  parallel_tasks(ceil_div(columns, kPanel),
                 [&](int64_t panel) { pack_panel(weights, depth, panel * kPanel, format.inputs); });
}

void PackedMatrix::pack_panel(const float* weights, int64_t depth, int64_t first,
                              const InputStatistics* inputs) {
  const int64_t count = std::min(kPanel, columns_ - first);
  std::vector<float> words(precision_ == Precision::f32 ? 0 : count * words_);
  for (int64_t column = first; column < first + count && !words.empty(); ++column) {
    const ColumnTerms terms = narrow_column(narrowing(), std::span(weights + column * depth, depth), inputs,
                                            &words[(column - first) * words_]);
    scales_[column] = terms.scale;
    bias_[column] += terms.bias;
    offsets_[column] = terms.offset;
  }
  pack_panels({words.empty() ? weights + first * depth : words.data(), count, words_, words_, 1},
              panels_.get() + first * words_);
}

kernels::Gemm PackedMatrix::gemm(const Product& product, const float* scratch) const {
  const bool narrow = precision_ != Precision::f32;
  return {.rows = narrow ? kernels::Rows{scratch, stride(), words_} : product.rows,
          .panels = panels_.get(),
          .bias = bias_.data(),
          .residual = product.residual,
          .out = product.out,
          .out_stride = columns_,
          .clamp = product.clamp,
          .precision = precision_,
          .offsets = offsets_.data(),
          .row_scales = narrow ? scratch + product.count * stride() : nullptr,
          .column_scales = scales_.data()};
}

void PackedMatrix::multiply(const Product& product) const {
  if (observer_) observer_->add(product.rows, product.count);
  const bool cached = columns_ * words_ <= 2 * kCachedWords;
  cached&& product.count >= kTileRows* available_threads() ? multiply_by_rows(product)
                                                           : multiply_by_blocks(product);
}

// The weights stay in L2, and a few rows at a time go from narrowing to the product through L1.
void PackedMatrix::multiply_by_rows(const Product& product) const {
  constexpr int64_t kScratchWords = 3072;
  const int64_t even = round_up(ceil_div(product.count, available_threads()), kTileRows);
  const int64_t height =
      std::min(even, kTileRows * std::clamp<int64_t>(kScratchWords / words_ / kTileRows, 2, 20));
  parallel_ranges(product.count, height, [&](int64_t begin, int64_t end) {
    if (precision_ == Precision::f32)
      return kernels::gemm_block(gemm(product, nullptr), {begin, end}, {0, columns_});
    thread_local std::vector<float> scratch;
    const int64_t count = end - begin;
    if (std::ssize(scratch) < count * (stride() + 1)) scratch.resize(count * (stride() + 1));
    kernels::narrow_rows(narrowing(), product.rows, {begin, end}, scratch.data(), &scratch[count * stride()]);
    const Product part{{},
                       count,
                       product.out + begin * columns_,
                       product.clamp,
                       product.residual != nullptr ? product.residual + begin * columns_ : nullptr};
    kernels::Gemm block = gemm(part, scratch.data());
    block.fetch_ahead = count == product.count;
    kernels::gemm_block(block, {0, count}, {0, columns_});
  });
}

// The weights come from memory, so each core takes its own columns and reads only its share.
void PackedMatrix::multiply_by_blocks(const Product& product) const {
  constexpr int64_t kWidestTile = 4 * kPanel;
  constexpr int64_t kMostRows = 36 * kTileRows;
  Buffer scratch;
  if (precision_ != Precision::f32) {
    scratch = borrow_floats(product.count * (stride() + 1));
    parallel_ranges(
        product.count, ceil_div(product.count, available_threads()), [&](int64_t begin, int64_t end) {
          kernels::narrow_rows(narrowing(), product.rows, {begin, end}, scratch.get() + begin * stride(),
                               scratch.get() + product.count * stride() + begin);
        });
  }
  kernels::Gemm whole = gemm(product, scratch.get());
  whole.fetch_ahead = true;

  const int64_t wanted_tasks = available_threads() == 1 ? 1 : 4 * available_threads();
  int64_t row_blocks = ceil_div(product.count, kMostRows);
  int64_t width =
      std::max(kWidestTile, kCachedWords / std::min<int64_t>(words_, 512) / kWidestTile * kWidestTile);
  while (width > kWidestTile && row_blocks * ceil_div(columns_, width) < wanted_tasks) width -= kWidestTile;
  const int64_t column_blocks = ceil_div(columns_, width);
  if (row_blocks * column_blocks < available_threads() * 2)
    row_blocks = ceil_div(wanted_tasks, column_blocks);
  const int64_t height = round_up(ceil_div(product.count, row_blocks), kTileRows);

  parallel_tasks(ceil_div(product.count, height) * column_blocks, [&](int64_t task) {
    const int64_t row = task / column_blocks * height;
    const int64_t column = task % column_blocks * width;
    kernels::gemm_block(whole, {row, std::min(row + height, product.count)},
                        {column, std::min(column + width, columns_)});
  });
}

}  // namespace offramp
