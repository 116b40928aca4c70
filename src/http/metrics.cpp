#include "http/metrics.h"

#include <charconv>

#include "base/json.h"
#include "base/text.h"

namespace offramp {
namespace {

/// The format's escapes are JSON's, but it has none for control characters.
std::string quoted_label(std::string value) {
  std::ranges::replace_if(value, [](unsigned char letter) { return letter < ' '; }, ' ');
  return dump_json(Json(value));
}

}  // namespace

void Metrics::add(const std::string& name, const char* help, double value, const Labels& labels) {
  std::string& family = families_[name];
  if (family.empty()) {
    family = concat("# HELP offramp_", name, " ", help, "\n# TYPE offramp_", name,
                    name.ends_with("_total") ? " counter\n" : " gauge\n");
  }
  std::vector<std::string> pairs;
  for (const auto& [label, text] : labels) pairs.push_back(label + "=" + quoted_label(text));
  family += concat("offramp_", name, pairs.empty() ? "" : "{" + join(pairs, ",") + "}", " ",
                   number_text(value), "\n");
}

std::string Metrics::text() const {
  std::string page;
  for (const auto& [name, family] : families_) page += family;
  return page;
}

HttpOptions metrics_address(const std::string& text, const std::string& token) {
  const size_t colon = text.rfind(':');
  HttpOptions address{colon == std::string::npos ? "127.0.0.1" : text.substr(0, colon), -1, token};
  std::erase_if(address.host, [](char letter) { return letter == '[' || letter == ']'; });
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data() + (colon + 1), end, address.port).ptr != end || address.port < 1)
    throw InputError("the address for metrics is '", text, "'; expected PORT or HOST:PORT");
  return address;
}

}  // namespace offramp
