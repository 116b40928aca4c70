#include "backends/native/ops/backend.h"

#include <cmath>

namespace offramp {

at::Tensor Backend::place(const at::Tensor& tensor) const {
  if (device == Device::cpu) return tensor;
  const at::ScalarType type = precision == Precision::f16    ? at::kHalf
                              : precision == Precision::bf16 ? at::kBFloat16
                                                             : at::kFloat;
  // CUDA has read unpinned memory by the time that even this copy returns.
  return tensor
      .to(at::Device(at::kCUDA), tensor.scalar_type(),
          /*non_blocking=*/!tensor.is_cpu() || !tensor.is_pinned())
      .to(type);
}

at::Tensor Backend::place_weights(const at::Tensor& weights) const {
  if (precision == Precision::f16 && weights.abs().max().item<float>() > std::numeric_limits<at::Half>::max())
    throw HalfOverflow("weights");
  return place(weights);
}

MatrixFormat Backend::format(const std::string& layer) const {
  MatrixFormat format{.precision = precision == Precision::int8 ? Precision::int16 : precision};
  if (precision == Precision::int8 && statistics->contains(layer))
    format = {precision, &statistics->at(layer)};
  if (observers != nullptr && !layer.empty())
    format.observer = (*observers)[layer] = std::make_shared<InputObserver>();
  return format;
}

at::Tensor results_to_host(const at::Tensor& results) {
  at::Tensor on_host = to_host(results);
  if (results.scalar_type() == at::kHalf) check_half_results(on_host);
  return on_host;
}

void check_half_results(const at::Tensor& on_host) {
  if (!std::isfinite(on_host.sum().item<float>())) throw HalfOverflow("maps");
}

}  // namespace offramp
