#pragma once

#include "backends/native/ops/buffer.h"
#include "backends/native/ops/input_statistics.h"
#include "backends/native/ops/kernels/narrow.h"

namespace offramp {

/// Where the elements of a right-hand matrix lie before packing.
struct StridedMatrix {
  const float* data;
  int64_t columns;
  int64_t column_stride;
  int64_t depth;
  int64_t depth_stride;
};

int64_t packed_size(int64_t columns, int64_t depth);

/// Writes `packed_size` floats in the kernel's layout, on the calling thread.
void pack_panels(const StridedMatrix& matrix, float* panels);

struct MatrixFormat {
  Precision precision = Precision::f32;
  const InputStatistics* inputs = nullptr;    ///< For int8.
  std::shared_ptr<InputObserver> observer{};  ///< If set, it is shown every row.
};

/// out = clamp(rows * weights + bias + residual)
struct Product {
  kernels::Rows rows;
  int64_t count = 0;  ///< Of rows.
  float* out = nullptr;
  kernels::Clamp clamp{};
  const float* residual = nullptr;
};

/// Weights and their bias, ready for the kernel.
class PackedMatrix {
 public:
  /// `weights` is [columns][depth], and `bias` may be null. A matrix too small to gain from a narrower
  /// precision stays in f32.
  PackedMatrix(const float* weights, const float* bias, int64_t columns, int64_t depth,
               const MatrixFormat& format = {});

  int64_t columns() const { return columns_; }

  /// On all threads, or within a task on that task's.
  void multiply(const Product& product) const;

 private:
  void pack_panel(const float* weights, int64_t depth, int64_t first, const InputStatistics* inputs);
  kernels::Narrowing narrowing() const { return {precision_, balance_.data(), is_signed_}; }
  int64_t stride() const { return kernels::row_stride(words_); }
  /// Narrowed rows have their words in `scratch`, and after those their scales.
  kernels::Gemm gemm(const Product& product, const float* scratch) const;
  void multiply_by_rows(const Product& product) const;
  void multiply_by_blocks(const Product& product) const;

  Precision precision_;
  int64_t columns_;
  int64_t words_;  // In a column.
  Buffer panels_;
  std::vector<float> bias_, scales_, balance_;
  std::vector<int32_t> offsets_;
  bool is_signed_ = false;
  std::shared_ptr<InputObserver> observer_;
};

}  // namespace offramp
