#include "offramp/engine.h"

#include <torch/version.h>

#include "backends/native/ops/cuda.h"
#include "backends/native/ops/kernels/gemm.h"

namespace offramp {
void check_device(const std::string& name) {
  if (parse_device(name) == Device::cuda) require_cuda();
}

Precision usual_precision(Device device) {
  if (device == Device::cuda) return Precision::f16;
  return kernels::speeds_up(Precision::int16) ? Precision::int16 : Precision::f32;
}

std::string torch_version() { return TORCH_VERSION; }

}  // namespace offramp
