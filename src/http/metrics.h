#pragma once

#include <map>
#include <string>
#include <vector>

#include "http/server.h"

namespace offramp {

/// A page in Prometheus's text format.
class Metrics {
 public:
  using Labels = std::map<std::string, std::string>;

  /// A name that ends in `_total` is a counter, and any other a gauge.
  void add(const std::string& name, const char* help, double value, const Labels& labels = {});
  std::string text() const;

  static HttpResponse response(std::string text) {
    return {200, std::move(text), "text/plain; version=0.0.4; charset=utf-8"};
  }

 private:
  std::map<std::string, std::string> families_;
};

/// From "PORT" or "HOST:PORT". Throws `InputError`.
HttpOptions metrics_address(const std::string& text, const std::string& token);

}  // namespace offramp
