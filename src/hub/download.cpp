#include "hub/download.h"

#include "base/text.h"
#include "offramp/engine.h"
#include "offramp/error.h"

#if OFFRAMP_WITH_DOWNLOADS
#include <curl/curl.h>
#include <openssl/sha.h>

#include <array>
#include <exception>
#include <iomanip>

#include "base/files.h"

namespace offramp {
namespace {

struct Transfer {
  std::function<void(std::string_view bytes)> take;
  const Progress& progress;
  std::string task;
  std::exception_ptr failure{};

  /// Exceptions must not cross libcurl.
  template <class Step>
  bool attempt(const Step& step) {
    try {
      step();
    } catch (...) {
      failure = std::current_exception();
    }
    return !failure;
  }
};

size_t receive(char* data, size_t /*one*/, size_t bytes, void* context) {
  auto& transfer = *static_cast<Transfer*>(context);
  return transfer.attempt([&] { transfer.take({data, bytes}); }) ? bytes : 0;
}

int report(void* context, curl_off_t total, curl_off_t done, curl_off_t /*to_send*/, curl_off_t /*sent*/) {
  auto& transfer = *static_cast<Transfer*>(context);
  return transfer.attempt([&] { transfer.progress(transfer.task, done >> 20, total >> 20); }) ? 0 : 1;
}

void download(const std::string& url, Transfer transfer) {
  constexpr long kPatienceSeconds = 60;
  constexpr curl_off_t kMostBytes = curl_off_t{2} << 30;
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl(curl_easy_init(), curl_easy_cleanup);
  std::array<char, CURL_ERROR_SIZE> detail{};
  curl_easy_setopt(curl.get(), CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl.get(), CURLOPT_USERAGENT, ("offramp/" + version()).c_str());
  curl_easy_setopt(curl.get(), CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_MAXREDIRS, 10L);
  curl_easy_setopt(curl.get(), CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_CONNECTTIMEOUT, kPatienceSeconds);
  curl_easy_setopt(curl.get(), CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_LOW_SPEED_TIME, kPatienceSeconds);
  curl_easy_setopt(curl.get(), CURLOPT_MAXFILESIZE_LARGE, kMostBytes);
  curl_easy_setopt(curl.get(), CURLOPT_ERRORBUFFER, detail.data());
  curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, receive);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEDATA, &transfer);
  curl_easy_setopt(curl.get(), CURLOPT_XFERINFOFUNCTION, report);
  curl_easy_setopt(curl.get(), CURLOPT_XFERINFODATA, &transfer);
  curl_easy_setopt(curl.get(), CURLOPT_NOPROGRESS, 0L);
  const CURLcode status = curl_easy_perform(curl.get());
  if (transfer.failure) std::rethrow_exception(transfer.failure);
  if (status != CURLE_OK) {
    throw DownloadError("cannot download ", without_password(url), ": ",
                        detail[0] != 0 ? detail.data() : curl_easy_strerror(status));
  }
}

}  // namespace

bool has_checksum(const fs::path& path, const std::string& sha256) {
  std::error_code error;
  if (fs::file_size(path, error) == 0 || error) return false;
  const MappedFile file(path);
  std::array<uint8_t, SHA256_DIGEST_LENGTH> digest{};
  SHA256(file.bytes().data(), file.bytes().size(), digest.data());
  std::string hex;
  for (const int byte : digest) hex += concat(std::hex, std::setfill('0'), std::setw(2), byte);
  return hex.starts_with(sha256);
}

std::string fetch_text(const std::string& url, const Progress& progress) {
  constexpr size_t kMostBytes = size_t{16} << 20;
  std::string text;
  const auto take = [&](std::string_view bytes) {
    if (text.append(bytes).size() > kMostBytes)
      throw DownloadError(without_password(url), " gives over 16 MB");
  };
  download(url, {take, progress, "asking the hub"});
  return text;
}

void fetch_checked(const std::string& url, const std::string& sha256, const fs::path& path,
                   const Progress& progress) {
  if (has_checksum(path, sha256)) return;
  make_folder(path.parent_path());
  AtomicFile file(path);
  const std::string task = "downloading " + path.filename().string() + " (MB)";
  try {
    download(url, {[&](std::string_view bytes) { file.write(bytes); }, progress, task});
  } catch (const DownloadError& error) {
    if (!fs::exists(path)) throw;
    throw DownloadError(path.string(), " is damaged, and we ", error.what());
  }
  if (!has_checksum(file.temporary_path(), sha256)) {
    throw DownloadError("the download from ", without_password(url), " does not have the expected SHA-256");
  }
  file.commit();
}

}  // namespace offramp

#else

// Without a library for SHA-256, no file can be shown to be a known one.
bool offramp::has_checksum(const std::filesystem::path& /*path*/, const std::string& /*sha256*/) {
  return false;
}

std::string offramp::fetch_text(const std::string& /*url*/, const Progress& /*progress*/) {
  throw DownloadError("this build has no downloads");
}

void offramp::fetch_checked(const std::string& url, const std::string& /*sha256*/,
                            const std::filesystem::path& path, const Progress& /*progress*/) {
  if (std::filesystem::exists(path)) return;
  throw DownloadError("this build has no downloads; save ", without_password(url), " as ", path.string());
}

#endif
