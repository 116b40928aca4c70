#pragma once

#include "backends/native/store/safetensors.h"

namespace offramp {

/// The weights in a safetensors file, or in what `torch.save` wrote: a state dict, bare or under a key such
/// as `model` or `state_dict`. Prefixes that wrappers add to every name are removed. No code is run.
TensorMap read_checkpoint(const std::filesystem::path& path);

}  // namespace offramp
