#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace offramp {

namespace fs = std::filesystem;

/// The text of `errno`.
std::string system_error_text();

/// A file that takes its final name only once it is whole. Every failure throws `WriteError`.
class AtomicFile {
 public:
  explicit AtomicFile(const fs::path& path);
  /// Removes the temporary file, unless it was committed or kept.
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  /// Writes all of `bytes`, or leaves the file as it was.
  void write(std::string_view bytes);
  void commit();
  /// Leaves what was written under the temporary name, and returns that; nothing for a pipe or a device.
  fs::path keep() { return std::exchange(temporary_is_ours_, false) ? temporary_ : fs::path(); }

  const fs::path& temporary_path() const { return temporary_; }

 private:
  [[noreturn]] void fail() const;

  fs::path shown_, final_, temporary_;
  int descriptor_ = -1;
  int64_t size_ = 0;
  bool temporary_is_ours_ = false;
};

void write_file(const fs::path& path, std::string_view bytes);

/// Creates a folder and its parents. Throws `WriteError`.
void make_folder(const fs::path& path);

/// A file's bytes, mapped privately. Throws `InputError` if it is missing, empty or not a plain file.
class MappedFile {
 public:
  explicit MappedFile(const fs::path& path);
  std::span<uint8_t> bytes() const { return {data_.get(), size_}; }
  std::string_view text() const { return {reinterpret_cast<const char*>(data_.get()), size_}; }

 private:
  std::shared_ptr<uint8_t> data_;
  size_t size_ = 0;
};

/// Throws `ModelError` for the few lines that a clone without Git LFS has instead of a large file.
void check_not_lfs_pointer(const fs::path& path, std::string_view contents);

/// Changes whenever the file may have.
std::string file_stamp(const fs::path& path);

/// A copy, for files that another program may be rewriting: that would end a process that had them mapped.
std::string read_file(const fs::path& path);

using LineVisitor = std::function<void(int64_t number, std::string_view line)>;
inline constexpr size_t kUsualLongestLine = 4096;

/// Gives each line of a UTF-8 file, with its number from 1 and without its line end. Throws `InputError`.
void for_each_line(const fs::path& path, const LineVisitor& visit, size_t longest_line = kUsualLongestLine);

/// The same, for a reader of ASCII alone: other bytes are not checked.
void for_each_raw_line(const fs::path& path, const LineVisitor& visit,
                       size_t longest_line = kUsualLongestLine);

/// In lower case, with its dot.
std::string extension_of(const fs::path& path);

}  // namespace offramp
