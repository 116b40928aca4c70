#pragma once

#include <filesystem>
#include <optional>
#include <vector>

namespace offramp {

/// Where a model is that brings its own graph: an ONNX or OpenVINO file, and what belongs to it.
struct GraphFiles {
  std::filesystem::path graph;  ///< .onnx or .xml
  /// The folder that was asked for, whose class names and gate are then this model's; empty for a file.
  std::filesystem::path folder{};

  /// Nothing if `path` is no such file or folder. Throws `ModelError` for a folder with several.
  static std::optional<GraphFiles> find(const std::filesystem::path& path);

  bool is_onnx() const;
  /// The graph, and then the files that hold its weights.
  std::vector<std::filesystem::path> contents() const;
  /// A file beside the graph, or beside its `onnx` folder as on the hub; empty if there is none.
  std::filesystem::path companion(const std::string& name) const;
};

/// By its extension.
bool is_graph_file(const std::filesystem::path& path);

/// Those directly in a folder, in order.
std::vector<std::filesystem::path> graph_files_in(const std::filesystem::path& folder);

/// The only one, or else the one that exporters call the model. Throws `ModelError`, naming `place`, if there
/// is neither.
std::filesystem::path choose_graph(const std::vector<std::filesystem::path>& graphs,
                                   const std::string& place);

/// Whether `file` holds weights of `graph`, by their names.
bool holds_weights_of(const std::filesystem::path& file, const std::filesystem::path& graph);

/// The command that turns an Ultralytics checkpoint into such a file.
std::string ultralytics_export_line(const std::string& checkpoint);

}  // namespace offramp
