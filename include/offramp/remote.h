#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "offramp/classifier.h"

// A classifier's early exits on the device, and the rest of it on a server.
namespace offramp {

struct ConnectOptions {
  double deadline = 1;  ///< Seconds after which the device finishes an input by itself.
  std::string token{};
  std::filesystem::path certificate{};  ///< To trust for HTTPS instead of the system's.
  Warn warn = print_warning;  ///< Hears, on the classifier's thread, when the server goes and returns.
};

/// For `ClassifyOptions::server`. Each classifier needs its own. Making the classifier throws if the server
/// refuses it, but not if the server is absent.
std::shared_ptr<RemoteTail> connect(const std::string& url, const ConnectOptions& options = {});

struct ServeOptions {
  std::string host = "127.0.0.1";
  int port = 8000;                             ///< 0 picks a free one.
  std::string token{};                         ///< That clients must send. Only loopback may go without.
  std::filesystem::path certificate{}, key{};  ///< PEM files, for HTTPS.
  int queue = 256;                             ///< Requests that may wait. Any more are refused.
  int threads = 0;
};

/// Serves a classifier over the Open Inference Protocol, on threads of its own, for as long as it lives.
/// It answers the requests that it has accepted before it ends.
class Server {
 public:
  explicit Server(const EarlyExitModel& model, const ServeOptions& options = {});
  ~Server();
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  std::string url() const;
  /// What clients of the protocol call the model.
  const std::string& model_name() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace offramp
