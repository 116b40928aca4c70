// Stands in for the server of the built-in classifiers, and its client, in a build without LibTorch.
#include "models/backends.h"
#include "offramp/remote.h"

namespace offramp {

class Server::State {};

Server::Server(const EarlyExitModel& /*model*/, const ServeOptions& /*options*/) {
  throw_needs_torch("the server");
}
Server::~Server() = default;
std::string Server::url() const { throw_needs_torch("the server"); }
const std::string& Server::model_name() const { throw_needs_torch("the server"); }

std::shared_ptr<RemoteTail> connect(const std::string& /*url*/, const ConnectOptions& /*options*/) {
  throw_needs_torch("the server's client");
}

}  // namespace offramp
