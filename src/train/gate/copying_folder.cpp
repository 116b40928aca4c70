#include <algorithm>
#include <ranges>

#include "base/files.h"
#include "gate/stored_tiny_teem.h"
#include "hub/catalogue.h"
#include "models/class_names.h"
#include "models/graph_files.h"
#include "train/gate/model_folder.h"

namespace offramp {
namespace {

bool same_bytes(const fs::path& a, const fs::path& b) { return MappedFile(a).text() == MappedFile(b).text(); }

class CopyingFolder : public ModelFolder {
 public:
  CopyingFolder(Model model, fs::path folder, int size)
      : model_(std::move(model)), folder_(std::move(folder)), size_(size) {
    make_folder(folder_);
    const AtomicFile trial(folder_ / kTinyTeemFile);
    const std::vector<fs::path>& files = model_.info().files;
    if (files.empty()) return;
    const auto differs = [&](const fs::path& file) {
      return fs::exists(copy_of(file)) && !same_bytes(copy_of(file), file);
    };
    const auto is_other = [&](const fs::path& graph) { return graph.filename() != files.front().filename(); };
    if (holds_built_in_network(folder_) || std::ranges::any_of(files, differs) ||
        std::ranges::any_of(graph_files_in(folder_), is_other))
      throw InputError(folder_.string(), " holds another model; choose another output folder");
  }

  const Model& teacher() const override { return model_; }
  int size() const override { return size_; }

  void save() override {
    const std::vector<fs::path>& files = model_.info().files;
    if (files.empty()) return;
    if (!model_.labels().empty())
      write_file(folder_ / kClassNamesFile, dump_json(Json(model_.labels())) + "\n");
    // The graph comes last, since it makes the folder a model.
    for (const fs::path& file : std::views::reverse(files)) {
      if (!fs::exists(copy_of(file))) write_file(copy_of(file), MappedFile(file).text());
    }
  }

 private:
  fs::path copy_of(const fs::path& file) const { return folder_ / file.filename(); }

  Model model_;
  fs::path folder_;
  int size_;
};

}  // namespace

std::unique_ptr<ModelFolder> copying_folder(const Model& model, const fs::path& folder,
                                            const TrainGateOptions& options) {
  if (options.exits == "deep")
    throw ModelError(model.name(), " is not one of the built-in networks, which deep exits need");
  return std::make_unique<CopyingFolder>(model, folder, options.size);
}

}  // namespace offramp
