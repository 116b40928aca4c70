#pragma once

#include <openvino/runtime/core.hpp>

#include "offramp/error.h"

namespace offramp {

std::string runtime_version();

/// The process's one instance.
ov::Core& openvino_core();

/// The line of one of OpenVINO's reports that names the cause.
std::string cause_of(const std::exception& error);

/// Runs `work`, and turns OpenVINO's exceptions into a `ModelError` of one line that starts with `failure`.
template <class Work>
auto calling_openvino(const std::string& failure, const Work& work) {
  try {
    return work();
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    throw ModelError(failure, ": ", cause_of(error));
  }
}

}  // namespace offramp
