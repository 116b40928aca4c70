#pragma once

#include <string>
#include <vector>

namespace offramp {

/// How layers are computed.
enum class Engine {
  tuned,      ///< Offramp's fused, vectorised kernels, or CUDA graphs.
  reference,  ///< Plain ATen operators in f32, which define the right answer and support autograd.
};

/// The numbers that layers multiply.
enum class Precision {
  automatic,  ///< The fastest on this device that keeps the model's accuracy.
  f32,
  int16,  ///< CPU only.
  int8,   ///< CPU only, and only for a model that has been calibrated.
  bf16,
  f16,  ///< CUDA only.
};

enum class Device { cpu, cuda };

/// From "auto", "f32", "int16", "int8", "bf16" or "f16".
Precision parse_precision(const std::string& name);
std::string to_string(Precision precision);

/// From "cpu" or "cuda".
Device parse_device(const std::string& name);
std::string to_string(Device device);
/// Throws `InputError`, with the cause, unless models can run on the device of this name here.
void check_device(const std::string& name);

/// Whether this build can record CUDA graphs. That takes the CUDA toolkit's headers when it is made.
bool has_cuda_graphs();

/// What `Precision::automatic` means here, for a model whose calibration does not say otherwise.
Precision usual_precision(Device device);

/// The instruction sets that the kernels can use on this CPU, the one in use first.
std::vector<std::string> instruction_sets();

/// Makes the kernels use one of `instruction_sets()`; an empty name restores the best.
/// For tests and benchmarks: no model may be running meanwhile.
void force_instruction_set(const std::string& name);

std::string version();
// What this library was compiled against; empty for a build without it.
std::string torch_version();
std::string openvino_version();

}  // namespace offramp
