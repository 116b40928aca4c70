#pragma once

#include "models/graph_files.h"
#include "offramp/model.h"

// What each backend offers to `open_model`. A build without one has a stand-in that says how to get it.
namespace offramp {

/// `name` is a catalogue name, a model folder or a weight file.
Model open_built_in(const std::string& name, const LoadOptions& options);

/// What the OpenVINO module exports.
struct GraphBackend {
  Model (*open)(const std::string& name, const GraphFiles& files, const LoadOptions& options);
  std::string (*version)();
};

/// Loads that module. Throws `ModelError`, naming `what`, if it or OpenVINO is missing.
const GraphBackend& graph_backend(const std::string& what);
/// For a package whose OpenVINO lies where the system's loader does not look.
void locate_openvino(const std::filesystem::path& library);

/// Only a build without LibTorch has it.
[[noreturn]] void throw_needs_torch(const std::string& what);

}  // namespace offramp
