#pragma once

#include <string>
#include <vector>

namespace offramp {

/// How layers are computed.
enum class Engine {
  tuned,      ///< Offramp's fused, vectorised kernels.
  reference,  ///< Plain ATen operators, which define the right answer and support autograd.
};

/// The instruction sets that the kernels can use on this CPU, the one in use first.
std::vector<std::string> instruction_sets();

/// Makes the kernels use one of `instruction_sets()`; an empty name restores the best.
/// For tests and benchmarks: no model may be running meanwhile.
void force_instruction_set(const std::string& name);

std::string version();
/// The LibTorch version that this library was compiled against.
std::string torch_version();

}  // namespace offramp
