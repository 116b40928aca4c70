// Stands in for OpenVINO in a build without it.
#include "models/backends.h"
#include "offramp/error.h"

namespace offramp {

Model open_graph(const std::string& name, const GraphFiles& /*files*/, const LoadOptions& /*options*/) {
  throw ModelError(
      name, " needs OpenVINO, which this build lacks; run `pip install openvino`, and build Offramp again");
}

std::string openvino_version() { return ""; }

}  // namespace offramp
