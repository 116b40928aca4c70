#pragma once

#include <functional>
#include <memory>

#include "offramp/frame.h"
#include "offramp/progress.h"

namespace offramp {

using OpenSource = std::function<std::unique_ptr<FrameSource>(Warn)>;

/// Reads a source a few frames ahead on a thread of its own. Its warnings and errors reach the caller's
/// thread in their place among the frames.
std::unique_ptr<FrameSource> read_ahead(const OpenSource& open, Warn warn);

}  // namespace offramp
