#pragma once

#include <filesystem>
#include <memory>

#include "offramp/model_interfaces.h"

namespace offramp {

/// The first exit has a file of its own, since it fits any detector.
inline constexpr const char* kTinyTeemFile = "gate.safetensors";

std::shared_ptr<const TinyTeem> read_tiny_teem(const std::filesystem::path& folder);
void write_tiny_teem(const TinyTeem& exit, const std::filesystem::path& folder);

/// The model's own, or else the shipped one, which is read only now: a model that is never gated does not
/// need it.
std::shared_ptr<const TinyTeem> tiny_teem_of(const ModelInfo& model);

}  // namespace offramp
