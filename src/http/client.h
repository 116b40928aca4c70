#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace offramp {

struct HttpCall {
  std::string url;
  std::vector<std::string> headers{};
  std::string body{};  ///< Empty for GET.
  double seconds = 0;  ///< For all of it.
};

struct HttpOutcome {
  enum class Failure { none, timeout, unreachable, untrusted };
  Failure failure = Failure::none;
  int status = 0;
  std::string text;  ///< The body, or what went wrong.
  double seconds = 0;
};

/// Makes any number of calls at once, on one thread of its own, and keeps their connections for later ones.
class HttpClient {
 public:
  using Receive = std::function<void(const HttpOutcome&)>;

  /// `tick` is called on that thread at least twenty times a second.
  HttpClient(std::filesystem::path certificate, std::function<void()> tick);
  /// Calls under way are dropped.
  ~HttpClient();

  /// Any thread may call this. `receive` runs on the client's thread.
  void start(HttpCall call, Receive receive);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace offramp
