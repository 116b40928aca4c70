#pragma once

#include "backends/native/ops/backend.h"

namespace offramp {

/// softmax(queries * keys') * values for each head. All are [tokens, width], and may be column slices.
/// The caller has folded the usual 1 / sqrt(width / heads) into the queries.
at::Tensor attend(const at::Tensor& queries, const at::Tensor& keys, const at::Tensor& values, int64_t heads,
                  const Backend& backend);

}  // namespace offramp
