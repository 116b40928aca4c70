#include "offramp/engine.h"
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

}  // namespace offramp
