#include "backends/openvino/graph.h"

#include <algorithm>

#include "base/text.h"
#include "offramp/error.h"

namespace offramp {
namespace {

std::string describe(const std::vector<Graph::Port>& ports) {
  constexpr size_t kMostPorts = 6, kLongestName = 40;
  std::vector<std::string> texts;
  for (const Graph::Port& port : ports) {
    if (texts.size() == kMostPorts) return concat(join(texts), " and ", ports.size() - kMostPorts, " more");
    texts.push_back(concat(port.name.substr(0, kLongestName), port.name.empty() ? "" : " ",
                           port.is_float ? "" : "(integers) ", to_string(port.shape)));
  }
  return texts.empty() ? "nothing" : join(texts);
}

}  // namespace

bool fits(const Shape& shape, const Shape& pattern) {
  return std::ranges::equal(shape, pattern,
                            [](int64_t a, int64_t b) { return a == b || a == kDynamic || b == kDynamic; });
}

std::string to_string(const Shape& shape) {
  std::vector<std::string> lengths;
  lengths.reserve(shape.size());
  for (const int64_t length : shape) lengths.push_back(length == kDynamic ? "?" : std::to_string(length));
  return "[" + join(lengths) + "]";
}

int Graph::output(const std::string& name) const {
  const auto found = std::ranges::find(outputs, name, &Port::name);
  return found == outputs.end() ? -1 : static_cast<int>(found - outputs.begin());
}

std::string Graph::summary() const {
  return concat("it takes ", describe(inputs), " and gives ", describe(outputs));
}

}  // namespace offramp
