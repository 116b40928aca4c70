#include "offramp/engine.h"

#include <hwy/highway.h>
#include <torch/version.h>

#include "backends/native/ops/cuda.h"
#include "backends/native/ops/kernels/gemm.h"
#include "offramp/error.h"

namespace offramp {
namespace {

constexpr const char* kPrecisionNames[] = {"auto", "f32", "int16", "int8", "bf16", "f16"};

}  // namespace

Precision parse_precision(const std::string& name) {
  for (size_t index = 0; index < std::size(kPrecisionNames); ++index) {
    if (name == kPrecisionNames[index]) return static_cast<Precision>(index);
  }
  throw InputError("the precision '", name,
                   "' is not supported; expected auto, f32, int16, int8, bf16 or f16");
}

std::string to_string(Precision precision) { return kPrecisionNames[static_cast<int>(precision)]; }

Device parse_device(const std::string& name) {
  if (name == "cpu") return Device::cpu;
  if (name == "cuda") return Device::cuda;
  throw InputError("the device '", name, "' is not supported; expected cpu or cuda");
}

std::string to_string(Device device) { return device == Device::cpu ? "cpu" : "cuda"; }

void check_device(const std::string& name) {
  if (parse_device(name) == Device::cuda) require_cuda();
}

Precision usual_precision(Device device) {
  if (device == Device::cuda) return Precision::f16;
  return kernels::speeds_up(Precision::int16) ? Precision::int16 : Precision::f32;
}

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const auto target : hwy::SupportedAndGeneratedTargets()) names.emplace_back(hwy::TargetName(target));
  return names;
}

void force_instruction_set(const std::string& name) {
  hwy::SetSupportedTargetsForTest(0);
  if (name.empty()) return;
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    if (name == hwy::TargetName(target)) return hwy::SetSupportedTargetsForTest(target);
  }
  throw InputError("this CPU has no instruction set named '", name, "'");
}

std::string version() { return OFFRAMP_VERSION; }

std::string torch_version() { return TORCH_VERSION; }

}  // namespace offramp
