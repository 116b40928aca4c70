#pragma once

#include "models/graph_files.h"
#include "offramp/model.h"

// What each backend offers to `open_model`. A build without one has a stand-in that says how to get it.
namespace offramp {

/// `name` is a catalogue name, a model folder or a weight file.
Model open_built_in(const std::string& name, const LoadOptions& options);

Model open_graph(const std::string& name, const GraphFiles& files, const LoadOptions& options);

/// Only a build without LibTorch has it.
[[noreturn]] void throw_needs_torch(const std::string& what);

}  // namespace offramp
