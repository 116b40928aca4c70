#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "base/threads.h"
#include "hub/catalogue.h"
#include "hub/repository.h"
#include "models/backends.h"

namespace offramp {
namespace {

/// The description of a checkpoint's objects comes first in it, and is not compressed.
bool is_ultralytics_checkpoint(const fs::path& file) {
  constexpr size_t kDescriptionBytes = size_t{1} << 20;
  std::error_code absent;
  if (!fs::is_regular_file(file, absent) || fs::is_empty(file, absent)) return false;
  return MappedFile(file).text().substr(0, kDescriptionBytes).find("ultralytics.nn.") !=
         std::string_view::npos;
}

/// Such a file may be a state dict of a built-in network.
Model open_pt(const std::string& file, const LoadOptions& options) {
  const std::string advice =
      concat("export it with ", ultralytics_export_line(file), ", and use the ONNX file");
  if (is_ultralytics_checkpoint(file)) throw ModelError(file, " is an Ultralytics checkpoint; ", advice);
  try {
    return open_built_in(file, options);
  } catch (const ModelError& error) {
    throw ModelError(error.what(), "; if it is Ultralytics', ", advice);
  }
}

Model open_local(const std::string& name, const fs::path& path, const LoadOptions& options) {
  if (holds_built_in_network(path)) {
    try {
      return open_built_in(path, options);
    } catch (const ModelError&) {
      // The weights of another architecture may lie beside its export.
      if (fs::exists(path / kExitsFile) || !GraphFiles::find(path)) throw;
    }
  }
  if (const std::optional<GraphFiles> files = GraphFiles::find(path))
    return graph_backend(name).open(name, *files, options);
  return extension_of(path) == ".pt" ? open_pt(path, options) : open_built_in(path, options);
}

}  // namespace

Model open_model(const std::string& name, const LoadOptions& options) try {
  resolve_threads(options.threads);
  if (!names_repository(name)) return open_local(name, name, options);
  const std::string known = catalogue_name_of(name);
  return known.empty() ? open_local(name, fetch_repository(name, options.progress), options)
                       : open_built_in(known, options);
} catch (const InputError& error) {
  throw ModelError(error.what());
} catch (const fs::filesystem_error& error) {
  throw ModelError("cannot read ", error.path1().string(), ": ", error.code().message());
}

EarlyExitModel EarlyExitModel::load(const std::string& name, const LoadOptions& options) {
  return open_model(name, options);
}

std::vector<std::string> EarlyExitModel::catalogue() { return catalogue_names(); }

}  // namespace offramp
