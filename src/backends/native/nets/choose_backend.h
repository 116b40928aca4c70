#pragma once

#include "backends/native/ops/backend.h"
#include "backends/native/store/model_files.h"
#include "offramp/model.h"

namespace offramp {

/// Settles the precision, and throws if the device or the model cannot run what was asked for.
/// The result points into `files`.
Backend choose_backend(const std::string& name, const ModelFiles& files, const LoadOptions& options);

}  // namespace offramp
