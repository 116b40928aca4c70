#pragma once

#include <memory>

#include "backends/openvino/graph.h"
#include "models/graph_files.h"

namespace ov {
class Model;
}

namespace offramp {

struct LoadedGraph {
  GraphFiles files;
  Graph graph;
  std::shared_ptr<ov::Model> model;
  std::string identity;  ///< Of the files' contents.
};

/// Throws `ModelError` for a file that is damaged, or no model.
LoadedGraph read_graph(const GraphFiles& files);

}  // namespace offramp
