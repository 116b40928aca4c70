#include "targets.h"

#include <algorithm>

#include "backends/native/ops/torch_threads.h"
#include "offramp/error.h"

namespace offramp::fuzz {

std::string Target::refusal(const std::string& input) const try {
  const ThreadScope alone(torch_threads(1));
  read(input);
  return "";
} catch (const Error& error) {
  return error.what();
}

const std::vector<Target>& all_targets() {
  static const std::vector<Target> targets = [] {
    std::vector<Target> all;
    for (const auto& group : {text_targets(), tensor_targets(), model_targets(), remote_targets()})
      all.insert(all.end(), group.begin(), group.end());
    return all;
  }();
  return targets;
}

const Target& find_target(const std::string& name) {
  const auto found = std::ranges::find(all_targets(), name, &Target::name);
  if (found == all_targets().end()) throw InputError("there is no fuzz target ", name);
  return *found;
}

const ScratchFolder& folder() {
  static const ScratchFolder scratch;
  return scratch;
}

void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(concat("expected that ", what));
}

}  // namespace offramp::fuzz
