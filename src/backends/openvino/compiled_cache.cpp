#include "backends/openvino/compiled_cache.h"

#include <algorithm>
#include <vector>

#include "base/files.h"
#include "base/hash.h"
#include "base/installation.h"
#include "offramp/error.h"

// OpenVINO's own cache neither writes atomically nor checks what it reads, and it grows without bound.
namespace offramp {
namespace {

constexpr uintmax_t kMostBytes = uintmax_t{1} << 30;
constexpr size_t kChecksumLetters = 16;

fs::path folder() { return cache_folder() / "compiled"; }

void drop_oldest() {
  std::vector<std::pair<fs::file_time_type, fs::path>> files;
  for (const fs::directory_entry& file : fs::directory_iterator(folder()))
    files.emplace_back(file.last_write_time(), file);
  std::ranges::sort(files, std::greater());
  uintmax_t bytes = 0;
  for (const auto& [used, file] : files) {
    bytes += fs::file_size(file);
    if (bytes > kMostBytes && file != files.front().second) fs::remove(file);
  }
}

}  // namespace

std::string read_compiled(const std::string& key) try {
  std::string bytes = read_file(folder() / key);
  const size_t size = bytes.size() - std::min(bytes.size(), kChecksumLetters);
  if (!bytes.ends_with(Hash().add(bytes.data(), size).hex())) return "";
  bytes.resize(size);
  std::error_code read_only;
  fs::last_write_time(folder() / key, fs::file_time_type::clock::now(), read_only);
  return bytes;
} catch (const InputError&) {
  return "";
}

void keep_compiled(const std::string& key, const std::string& compiled) try {
  make_folder(folder());
  AtomicFile file(folder() / key);
  file.write(compiled);
  file.write(Hash().add(compiled).hex());
  file.commit();
  drop_oldest();
} catch (const std::runtime_error&) {
  return;
}

}  // namespace offramp
