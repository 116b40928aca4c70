#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>

namespace offramp {

struct HttpRequest {
  std::string method, path;
  std::map<std::string, std::string> headers;  ///< By lower-case name.
  std::string body;
};

struct HttpResponse {
  int status = 200;
  std::string body{};
  std::string content_type = "application/json";
  std::map<std::string, std::string> headers{};

  static HttpResponse error(int status, const std::string& message);
};

/// To be called once, from any thread. The request lives until then.
using HttpReply = std::function<void(HttpResponse)>;

struct HttpOptions {
  std::string host;
  int port = 0;
  std::string token{};      ///< Every path but those under `open_path` needs it.
  std::string open_path{};  ///< If any.
  std::filesystem::path certificate{}, key{};
};

/// Reads whole requests on one thread of its own, within limits of size, memory and time, so that no client
/// can hold up another.
class HttpServer {
 public:
  static constexpr size_t kLargestBody = size_t{32} << 20;
  /// It runs on that thread, and so must not block.
  using Handler = std::function<void(const HttpRequest&, HttpReply)>;

  /// Throws `InputError` if it cannot listen, or would listen beyond loopback without a token.
  HttpServer(const HttpOptions& options, Handler handler);
  /// Every reply must have been called by now. It waits a moment for those to be sent.
  ~HttpServer();

  std::string url() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace offramp
