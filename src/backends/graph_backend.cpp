#include <dlfcn.h>

#include "base/files.h"
#include "base/installation.h"
#include "models/backends.h"
#include "offramp/error.h"

namespace offramp {
namespace {

fs::path openvino_library;

fs::path module_file() { return library_folder() / "libofframp_openvino.so"; }

}  // namespace

void locate_openvino(const fs::path& library) { openvino_library = library; }

const GraphBackend& graph_backend(const std::string& what) {
  if (!fs::exists(module_file()))
    throw ModelError(
        what, " needs OpenVINO, which this build lacks; run `pip install openvino`, and build Offramp again");
  const auto open = [&](const fs::path& file) {
    void* const library = dlopen(file.c_str(), RTLD_LAZY);
    if (library == nullptr) throw ModelError(what, " needs OpenVINO, which cannot be loaded: ", dlerror());
    return library;
  };
  if (!openvino_library.empty()) open(openvino_library);
  return *static_cast<const GraphBackend*>(dlsym(open(module_file()), "offramp_graph_backend"));
}

std::string openvino_version() { return fs::exists(module_file()) ? graph_backend("this").version() : ""; }

}  // namespace offramp
