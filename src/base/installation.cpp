#include "base/installation.h"

#include <dlfcn.h>

#include <cstdlib>

#include "base/files.h"
#include "offramp/engine.h"
#include "offramp/error.h"

namespace offramp {

std::string version() { return OFFRAMP_VERSION; }

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

fs::path cache_folder() {
  if (fs::path chosen = environment("OFFRAMP_CACHE"); !chosen.empty()) return chosen;
  if (const fs::path caches = environment("XDG_CACHE_HOME"); !caches.empty()) return caches / "offramp";
  if (const fs::path home = environment("HOME"); !home.empty()) return home / ".cache/offramp";
  throw InputError("there is no home folder to cache models in; set OFFRAMP_CACHE");
}

fs::path library_folder() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&library_folder), &library);
  return fs::weakly_canonical(library.dli_fname).parent_path();
}

fs::path shipped_models_folder() {
  return fs::weakly_canonical(library_folder() / OFFRAMP_MODELS_FROM_LIBRARY);
}

}  // namespace offramp
