#include "hub/repository.h"

#include <algorithm>
#include <map>

#include "base/files.h"
#include "base/text.h"
#include "gate/stored_tiny_teem.h"
#include "hub/catalogue.h"
#include "hub/download.h"
#include "models/class_names.h"
#include "models/graph_files.h"

namespace offramp {
namespace {

/// It is safe in an address and as a part of a path.
bool is_plain(const std::string& part) {
  return !part.empty() && part[0] != '.' && std::ranges::all_of(part, [](unsigned char letter) {
    return (letter < 128 && std::isalnum(letter) != 0) || letter == '.' || letter == '_' || letter == '-';
  });
}

bool is_plain_path(const std::string& path) {
  return !path.empty() && std::ranges::all_of(split(path, '/'), is_plain);
}

/// Each file's SHA-256, where the hub gives one.
using Listing = std::map<fs::path, std::string>;

Json ask_hub(const std::string& question, const Progress& progress) {
  return parse_json(fetch_text(concat(hub_address(), "/api/models/", question), progress),
                    "the hub's answer");
}

fs::path choose_model(const Listing& listing, const std::string& repository, const fs::path& wanted) {
  if (!wanted.empty()) {
    if (!listing.contains(wanted)) throw ModelError(repository, " on the hub has no file ", wanted.string());
    return wanted;
  }
  std::vector<fs::path> graphs;
  fs::path checkpoint;
  for (const auto& [file, sha256] : listing) {
    const bool is_graph = extension_of(file) == ".onnx" ||
                          (is_graph_file(file) && listing.contains(fs::path(file).replace_extension(".bin")));
    if (is_graph) graphs.push_back(repository / file);
    if (file.extension() == ".pt") checkpoint = file;
  }
  if (!graphs.empty()) return choose_graph(graphs, repository + " on the hub").lexically_relative(repository);
  if (listing.contains(kWeightsFile)) return kWeightsFile;
  throw ModelError(repository, " on the hub has no ONNX, OpenVINO or safetensors model",
                   checkpoint.empty() ? ""
                                      : concat("; if it is Ultralytics', download it and export it with ",
                                               ultralytics_export_line(checkpoint.filename())));
}

bool belongs_to(const fs::path& file, const fs::path& model) {
  constexpr std::array kOfAnyModel{"config.json", "preprocessor_config.json", "metadata.yaml",
                                   kClassNamesFile, kTinyTeemFile};
  constexpr std::array kOfBuiltIn{kExitsFile, kCalibrationFile};
  const bool near = file.parent_path() == model.parent_path() || !file.has_parent_path();
  const auto is_among = [&](const auto& names) {
    return near && std::ranges::count(names, file.filename()) > 0;
  };
  return file == model || holds_weights_of(file, model) || is_among(kOfAnyModel) ||
         (!is_graph_file(model) && is_among(kOfBuiltIn));
}

/// The files lie side by side in `folder`, as in any model folder.
void download_model(const std::string& repository, const fs::path& wanted, const fs::path& folder,
                    const Progress& progress) {
  const std::string commit = ask_hub(repository + "/revision/main", progress).at("sha");
  if (!is_plain(commit)) throw ModelError("the hub's answer names no commit");
  Listing listing;
  for (const Json& entry : ask_hub(concat(repository, "/tree/", commit, "?recursive=true"), progress)) {
    if (entry.at("type") == "file" && is_plain_path(entry.at("path")))
      listing[entry.at("path").get<std::string>()] = entry.value("lfs", Json::object()).value("oid", "");
  }
  const fs::path model = choose_model(listing, repository, wanted);
  std::map<fs::path, fs::path> by_name;
  for (const auto& [file, sha256] : listing) {
    if (belongs_to(file, model) && (file.has_parent_path() || !by_name.contains(file.filename())))
      by_name[file.filename()] = file;
  }
  for (const auto& [name, file] : by_name) {
    if (listing[file].empty()) fs::remove(folder / name);  // It could be of an earlier commit.
    fetch_checked(concat(hub_address(), "/", repository, "/resolve/", commit, "/", file.string()),
                  listing[file], folder / name, progress);
  }
  write_file(folder / "commit", commit + "\n");
}

}  // namespace

bool names_repository(const std::string& name) {
  const std::vector<std::string> parts = split(name, '/');
  std::error_code unreadable;
  if (parts.size() < 2 || !is_plain_path(name) || fs::exists(parts[0], unreadable)) return false;
  if (parts.size() > 2) return is_graph_file(name) || (parts.size() == 3 && parts[2] == kWeightsFile);
  const std::string extension = extension_of(name);
  return !is_graph_file(name) && extension != ".pt" && extension != ".pth" && extension != ".safetensors";
}

fs::path fetch_repository(const std::string& name, const Progress& progress) {
  const std::vector<std::string> parts = split(name, '/');
  const fs::path folder = cache_folder() / "hub" / join(parts, "--");
  if (fs::exists(folder / "commit")) return folder;
  try {
    reading_fields_of("the hub's answer", [&] {
      download_model(parts[0] + "/" + parts[1], join({parts.begin() + 2, parts.end()}, "/"), folder,
                     progress);
    });
  } catch (const DownloadError& error) {
    throw DownloadError(name, " is no file or folder here, and the hub did not give it: ", error.what());
  }
  return folder;
}

}  // namespace offramp
