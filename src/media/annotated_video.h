#pragma once

#include "offramp/result_writer.h"

namespace offramp {

/// An H.264 MP4 at the size of its first frame.
std::unique_ptr<ResultWriter> open_annotated_video(const std::filesystem::path& path, int threads);

}  // namespace offramp
