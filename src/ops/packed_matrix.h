#pragma once

#include "ops/buffer.h"
#include "ops/kernels/gemm.h"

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

/// Weights and their bias, ready for the kernel.
class PackedMatrix {
 public:
  /// `weights` is [columns][depth].
  PackedMatrix(const float* weights, const float* bias, int64_t columns, int64_t depth);

  int64_t columns() const { return columns_; }

  /// The product with these weights, for a caller that runs its blocks itself.
  kernels::Gemm product(const kernels::Rows& rows, float* out, kernels::Clamp clamp,
                        const float* residual = nullptr) const;

  /// Runs a whole product on all threads.
  void multiply(const kernels::Gemm& product, int64_t row_count) const;

 private:
  int64_t columns_;
  int64_t depth_;
  Buffer panels_;  // The bias follows them.
};

}  // namespace offramp
