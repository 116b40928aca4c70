#include "models/graph_files.h"

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "offramp/error.h"

namespace offramp {
namespace {

constexpr const char* kHubFolder = "onnx";

template <class Wanted>
std::vector<fs::path> files_in(const fs::path& folder, const Wanted& wanted) {
  std::vector<fs::path> files;
  std::error_code absent;
  for (const fs::path& file : fs::directory_iterator(folder.empty() ? "." : folder, absent)) {
    if (!file.filename().native().starts_with('.') && wanted(folder / file.filename()))
      files.push_back(folder / file.filename());
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

bool is_graph_file(const fs::path& path) {
  return extension_of(path) == ".onnx" || extension_of(path) == ".xml";
}

bool holds_weights_of(const fs::path& file, const fs::path& graph) {
  if (extension_of(graph) == ".xml") return file == fs::path(graph).replace_extension(".bin");
  return file == graph.string() + "_data" || file == graph.string() + ".data";
}

std::vector<fs::path> graph_files_in(const fs::path& folder) {
  // Labelling tools write XML too, but without weights beside it.
  return files_in(folder, [](const fs::path& file) {
    return extension_of(file) == ".onnx" ||
           (is_graph_file(file) && fs::exists(fs::path(file).replace_extension(".bin")));
  });
}

fs::path choose_graph(const std::vector<fs::path>& graphs, const std::string& place) {
  if (graphs.size() == 1) return graphs[0];
  const auto usual = std::ranges::find_if(graphs, [](const fs::path& graph) {
    return graph.filename() == "model.onnx" || graph.filename() == "openvino_model.xml";
  });
  if (usual != graphs.end()) return *usual;
  constexpr size_t kMostNamed = 10;
  throw ModelError(place, " holds several models; name one of ",
                   join({graphs.begin(), graphs.begin() + std::min(graphs.size(), kMostNamed)}));
}

std::string ultralytics_export_line(const std::string& checkpoint) {
  return concat("`yolo export model=", shell_word(checkpoint), " format=onnx dynamic=True`");
}

std::optional<GraphFiles> GraphFiles::find(const fs::path& path) {
  std::error_code absent;
  if (fs::is_directory(path, absent)) {
    std::vector<fs::path> graphs = graph_files_in(path);
    if (graphs.empty()) graphs = graph_files_in(path / kHubFolder);
    return graphs.empty() ? std::nullopt : std::optional(GraphFiles{choose_graph(graphs, path), path});
  }
  if (is_graph_file(path)) return GraphFiles{path};
  const fs::path graph = fs::path(path).replace_extension(".xml");
  return holds_weights_of(path, graph) && fs::exists(graph, absent) ? std::optional(GraphFiles{graph})
                                                                    : std::nullopt;
}

bool GraphFiles::is_onnx() const { return extension_of(graph) == ".onnx"; }

std::vector<fs::path> GraphFiles::contents() const {
  std::vector<fs::path> files =
      files_in(graph.parent_path(), [&](const fs::path& file) { return holds_weights_of(file, graph); });
  files.insert(files.begin(), graph);
  return files;
}

fs::path GraphFiles::companion(const std::string& name) const {
  const fs::path beside = fs::absolute(graph).parent_path();
  if (fs::exists(beside / name)) return graph.parent_path() / name;
  return beside.filename() == kHubFolder && fs::exists(beside.parent_path() / name)
             ? beside.parent_path() / name
             : "";
}

}  // namespace offramp
