#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "offramp/frame.h"
#include "offramp/progress.h"

namespace offramp {

struct SourceOptions {
  int threads = 0;           ///< With 1, nothing is decoded on another thread.
  double fps = kDefaultFps;  ///< Of a folder of frames.
  int64_t max_frames = 0;    ///< 0 for all.
  Warn warn = print_warning;
};

/// Whether a source is an RTSP or HTTP address, or a V4L2 device.
bool is_live(const std::string& source);

/// Opens a video file, a folder of frames or one picture. Frames come upright, with square pixels,
/// and are decoded ahead while the caller works.
std::unique_ptr<FrameSource> open_video(const std::filesystem::path& path, const SourceOptions& options = {});

/// Reads a picture as a viewer shows it: upright, and over white where it is transparent.
/// With `short_side`, a large JPEG may be decoded at a reduced size that still has at least that.
Picture read_picture(const std::filesystem::path& path, int short_side = 0);

/// Writes atomically.
void write_png(const std::filesystem::path& path, const FrameView& picture);

/// Frame `number` of what `open_video` would open.
Frame read_frame(const std::filesystem::path& path, int64_t number,
                 const Progress& progress = ignore_progress);

/// The pictures in a folder, by extension and in natural order. Hidden files and folders are left out.
std::vector<std::filesystem::path> list_pictures(const std::filesystem::path& folder, bool recursive = false,
                                                 const Warn& unreadable = print_warning);

}  // namespace offramp
