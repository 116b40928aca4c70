#include "base/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <random>
#include <system_error>
#include <utility>

#include "base/text.h"
#include "offramp/error.h"

namespace offramp {

std::string system_error_text() { return std::generic_category().message(errno); }

AtomicFile::AtomicFile(const fs::path& path) : shown_(path) {
  std::error_code error;
  final_ = fs::weakly_canonical(path, error);  // A link keeps pointing at the new file.
  if (error) final_ = path;
  struct stat existing{};
  const bool exists = stat(final_.c_str(), &existing) == 0;
  if (exists && !S_ISREG(existing.st_mode)) {
    temporary_ = final_;  // A pipe or a device must not be replaced.
    descriptor_ = open(final_.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    constexpr size_t kLongestStem = 200;  // Leaves room within the 255 bytes of a file name.
    temporary_ = final_.parent_path() / concat(final_.filename().string().substr(0, kLongestStem), ".",
                                               std::hex, std::random_device()(), ".partial");
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                       exists ? (existing.st_mode & 0777) | S_IWUSR : 0666);
    temporary_is_ours_ = descriptor_ >= 0;
  }
  if (descriptor_ < 0) fail();
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (temporary_is_ours_) unlink(temporary_.c_str());
}

void AtomicFile::fail() const {
  throw WriteError("cannot write ", shown_.string(), ": ", system_error_text());
}

void AtomicFile::write(std::string_view bytes) {
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t written = ::write(descriptor_, rest.data(), rest.size());
    if (written >= 0) {
      rest.remove_prefix(written);
    } else if (const int cause = errno; cause != EINTR) {
      if (ftruncate(descriptor_, size_) == 0) lseek(descriptor_, size_, SEEK_SET);
      errno = cause;
      fail();
    }
  }
  size_ += std::ssize(bytes);
}

void AtomicFile::commit() {
  if (temporary_is_ours_ && fsync(descriptor_) != 0) fail();
  if (close(std::exchange(descriptor_, -1)) != 0) fail();
  if (temporary_is_ours_ && rename(temporary_.c_str(), final_.c_str()) != 0) fail();
  temporary_is_ours_ = false;
}

void write_file(const fs::path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

void make_folder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) throw WriteError("cannot create the folder ", path.string(), ": ", error.message());
}

namespace {

[[noreturn]] void refuse_to_read(const fs::path& path, const std::string& cause) {
  throw InputError("cannot read ", without_password(path), ": ", cause);
}

size_t size_of_plain_file(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) refuse_to_read(path, system_error_text());
  if (!S_ISREG(status.st_mode)) refuse_to_read(path, "it is not a plain file");
  if (status.st_size == 0) refuse_to_read(path, "the file is empty");
  return status.st_size;
}

}  // namespace

std::string read_file(const fs::path& path) {
  constexpr size_t kMostBytes = size_t{1} << 30;
  const size_t size = size_of_plain_file(path);
  if (size > kMostBytes) refuse_to_read(path, "it is larger than 1 GB");
  std::ifstream file(path, std::ios::binary);
  if (!file) refuse_to_read(path, system_error_text());
  std::string bytes(size, '\0');
  bytes.resize(file.read(bytes.data(), std::ssize(bytes)).gcount());
  return bytes;
}

MappedFile::MappedFile(const fs::path& path) : size_(size_of_plain_file(path)) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) refuse_to_read(path, system_error_text());
  void* memory = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, descriptor, 0);
  const std::string cause = memory == MAP_FAILED ? system_error_text() : "";
  close(descriptor);
  if (memory == MAP_FAILED) refuse_to_read(path, cause);
  data_ = {static_cast<uint8_t*>(memory), [size = size_](uint8_t* data) { munmap(data, size); }};
}

void check_not_lfs_pointer(const fs::path& path, std::string_view contents) {
  if (contents.starts_with("version https://git-lfs"))
    throw ModelError(path.string(), " is a Git LFS pointer, not the weights; run `git lfs pull`");
}

std::string file_stamp(const fs::path& path) {
  return concat(fs::canonical(path), fs::file_size(path), " ",
                fs::last_write_time(path).time_since_epoch().count());
}

void for_each_line(const fs::path& path, const LineVisitor& visit, size_t longest_line) {
  const auto check = [&](int64_t number, std::string_view line) {
    if (!is_utf8(line))
      throw InputError(path.string(), ", line ", number, ": it is not UTF-8; save the file as UTF-8");
    visit(number, line);
  };
  for_each_raw_line(path, check, longest_line);
}

void for_each_raw_line(const fs::path& path, const LineVisitor& visit, size_t longest_line) {
  constexpr size_t kMostBytes = size_t{256} << 20;
  constexpr int64_t kMostLines = 5'000'000;
  const MappedFile file(path);
  std::string_view text = file.text();
  if (text.size() > kMostBytes) throw InputError(path.string(), " is larger than 256 MB");
  if (text.find('\0') != std::string_view::npos) {
    throw InputError(path.string(),
                     " is not UTF-8 text; if it is UTF-16 or a workbook, save it as text or CSV in UTF-8");
  }
  for (int64_t number = 1; !text.empty(); ++number) {
    if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);  // Joined files have one at each start.
    const std::string_view line(text.begin(), std::ranges::find_if(text, [](char letter) {
                                  return letter == '\n' || letter == '\r';
                                }));
    if (line.size() > longest_line)
      throw InputError(path.string(), ", line ", number, ": it is longer than ", longest_line, " bytes");
    if (number > kMostLines) throw InputError(path.string(), " has more than ", kMostLines, " lines");
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
    visit(number, line);
  }
}

std::string extension_of(const fs::path& path) { return lower_case(path.extension().string()); }

}  // namespace offramp
