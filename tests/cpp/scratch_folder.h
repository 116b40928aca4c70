#pragma once

#include <fstream>

#include "base/files.h"

namespace offramp {

/// A folder that lasts as long as one test.
class ScratchFolder {
 public:
  ScratchFolder() {
    std::string name = fs::temp_directory_path() / "offramp-test-XXXXXX";
    path_ = mkdtemp(name.data());
  }
  ~ScratchFolder() { fs::remove_all(path_); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const fs::path& path() const { return path_; }
  fs::path operator/(const std::string& name) const { return path_ / name; }
  int64_t file_count() const { return std::distance(fs::directory_iterator(path_), {}); }

  fs::path write(const std::string& name, std::string_view bytes) const {
    fs::remove(path_ / name);  // ext4 would flush a file that is rewritten in place.
    std::ofstream(path_ / name, std::ios::binary) << bytes;
    return path_ / name;
  }

 private:
  fs::path path_;
};

}  // namespace offramp
