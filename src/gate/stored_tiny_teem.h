#pragma once

#include <ATen/core/Tensor.h>

#include <filesystem>
#include <memory>

#include "gate/tiny_teem.h"

namespace offramp {

/// The first exit has a file of its own, since it fits any detector.
inline constexpr const char* kTinyTeemFile = "gate.safetensors";

/// An empty `folder` means the exit that Offramp ships.
std::shared_ptr<const TinyTeem> read_tiny_teem(const std::filesystem::path& folder);
void write_tiny_teem(const TinyTeem& exit, const std::filesystem::path& folder);

// A layer from and to its weight and bias.
TinyTeem::Layer to_layer(const at::Tensor& weight, const at::Tensor& bias);
std::pair<at::Tensor, at::Tensor> to_tensors(TinyTeem::Layer layer);

}  // namespace offramp
