#include "backends/openvino/runtime.h"

#include "base/text.h"
namespace offramp {

std::string runtime_version() { return split(ov::get_openvino_version().buildNumber, '-').at(0); }

ov::Core& openvino_core() {
  // Never destroyed: models may outlive static objects.
  static ov::Core& core = *[] {
    auto* const made = new ov::Core;
    made->set_property(ov::enable_mmap(false));  // Exporting again over a mapped file would end the process.
    return made;
  }();
  return core;
}

std::string cause_of(const std::exception& error) {
  constexpr size_t kLongestCause = 200;
  std::string cause = "OpenVINO gives no cause";
  for (const std::string& line : split(error.what(), '\n')) {
    const std::string_view text = trim(line);
    // The others say where in OpenVINO's source it happened, or how to extend it.
    if (text.empty() || text.starts_with("Exception from") || text.starts_with("Check '") ||
        text.starts_with("To facilitate") || text.starts_with("http"))
      continue;
    cause = text.substr(text.starts_with("-- ") ? 3 : 0, kLongestCause);
  }
  return cause;
}

}  // namespace offramp
