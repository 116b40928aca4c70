#include "backends/native/ops/attention.h"

#include <ATen/ops/scaled_dot_product_attention.h>

#include "backends/native/ops/kernels/reductions.h"
#include "backends/native/ops/packed_matrix.h"
#include "backends/native/ops/tensors.h"
#include "base/parallel.h"

namespace offramp {
namespace {

at::Tensor attend_reference(const at::Tensor& queries, const at::Tensor& keys, const at::Tensor& values,
                            int64_t heads) {
  const auto by_head = [&](const at::Tensor& tokens) {
    return tokens.unflatten(1, {heads, -1}).transpose(0, 1);
  };
  if (queries.is_cuda()) {
    return at::scaled_dot_product_attention(by_head(queries).unsqueeze(0), by_head(keys).unsqueeze(0),
                                            by_head(values).unsqueeze(0), {}, 0, false, 1)[0]
        .transpose(0, 1)
        .flatten(1);
  }
  const at::Tensor weights = by_head(queries).matmul(by_head(keys).transpose(1, 2)).softmax(-1);
  return weights.matmul(by_head(values)).transpose(0, 1).flatten(1);
}

}  // namespace

at::Tensor attend(const at::Tensor& queries, const at::Tensor& keys, const at::Tensor& values, int64_t heads,
                  const Backend& backend) {
  if (!backend.uses_kernels()) return attend_reference(queries, keys, values, heads);
  constexpr int64_t kQueriesAtOnce = 2 * kernels::kTileRows;  // Their scores stay in cache.
  const int64_t query_count = queries.size(0);
  const int64_t key_count = keys.size(0);
  const int64_t width = queries.size(1) / heads;
  const int64_t score_stride = round_up(key_count, kernels::kPanel);
  const int64_t scratch_size =
      packed_size(key_count, width) + packed_size(width, key_count) + kQueriesAtOnce * score_stride;
  const Buffer scratch = borrow_floats(heads * scratch_size);
  at::Tensor out = borrow_tensor(queries.sizes());
  const float* const query_data = queries.const_data_ptr<float>();
  const float* const key_data = keys.const_data_ptr<float>();
  const float* const value_data = values.const_data_ptr<float>();
  float* const out_data = out.mutable_data_ptr<float>();

  parallel_tasks(heads, [&](int64_t head) {
    float* const key_panels = scratch.get() + head * scratch_size;
    float* const value_panels = key_panels + packed_size(key_count, width);
    float* const scores = value_panels + packed_size(width, key_count);
    pack_panels({key_data + head * width, key_count, keys.stride(0), width, 1}, key_panels);
    pack_panels({value_data + head * width, width, 1, key_count, values.stride(0)}, value_panels);
    for (int64_t first = 0; first < query_count; first += kQueriesAtOnce) {
      const int64_t count = std::min(kQueriesAtOnce, query_count - first);
      const kernels::Rows asked{query_data + first * queries.stride(0) + head * width, queries.stride(0),
                                width};
      kernels::gemm_block({.rows = asked, .panels = key_panels, .out = scores, .out_stride = score_stride},
                          {0, count}, {0, score_stride});
      for (int64_t row = 0; row < count; ++row) kernels::softmax_row(scores + row * score_stride, key_count);
      kernels::gemm_block({.rows = {scores, score_stride, key_count},
                           .panels = value_panels,
                           .out = out_data + (first * heads + head) * width,
                           .out_stride = heads * width},
                          {0, count}, {0, width});
    }
  });
  return out;
}

}  // namespace offramp
