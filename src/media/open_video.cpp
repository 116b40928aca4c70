#include "base/files.h"
#include "base/text.h"
#include "base/threads.h"
#include "media/pictures.h"
#include "media/read_ahead.h"
#include "media/video_file.h"
#include "offramp/error.h"
#include "offramp/media.h"

namespace offramp {
namespace {

/// An unreadable picture keeps its number, so that the others keep theirs.
class PictureSequence : public FrameSource {
 public:
  PictureSequence(std::vector<fs::path> files, double fps, Warn warn)
      : files_(std::move(files)), fps_(fps), warn_(std::move(warn)) {}

  std::optional<Frame> next() override {
    while (position_ < expected_frames()) {
      const int64_t number = position_++;
      try {
        Frame frame{read_picture(files_[number]), number, static_cast<double>(number) / fps_,
                    files_[number].filename()};
        any_read_ = true;
        return frame;
      } catch (const InputError& error) {
        if (!any_read_ && position_ == expected_frames()) throw;
        warn_(concat("frame ", number, " is left out: ", error.what()));
      }
    }
    return std::nullopt;
  }

  int64_t expected_frames() const override { return std::ssize(files_); }

 private:
  std::vector<fs::path> files_;
  double fps_;
  Warn warn_;
  int64_t position_ = 0;
  bool any_read_ = false;
};

class FirstFrames : public FrameSource {
 public:
  FirstFrames(std::unique_ptr<FrameSource> source, int64_t count)
      : source_(std::move(source)), count_(count) {}

  std::optional<Frame> next() override { return taken_++ < count_ ? source_->next() : std::nullopt; }

  int64_t expected_frames() const override { return std::min(count_, source_->expected_frames()); }

 private:
  std::unique_ptr<FrameSource> source_;
  int64_t count_;
  int64_t taken_ = 0;
};

std::unique_ptr<FrameSource> open_whole(const fs::path& path, double fps, int threads, Warn warn) {
  if (is_live(path))
    throw InputError(without_password(path),
                     " is a live source, which only detection takes; record it first");
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) throw InputError("cannot read ", without_password(path), ": ", error.message());
  if (fs::is_directory(status)) {
    std::vector<fs::path> files = list_pictures(path);
    if (files.empty()) throw InputError("the folder ", path.string(), " holds no pictures");
    return std::make_unique<PictureSequence>(std::move(files), fps, std::move(warn));
  }
  if (has_picture_extension(path) && extension_of(path) != ".gif") {
    return std::make_unique<PictureSequence>(std::vector{path}, fps, std::move(warn));
  }
  return std::make_unique<VideoFile>(path, "video", threads, std::move(warn));
}

}  // namespace

std::unique_ptr<FrameSource> open_video(const fs::path& path, const SourceOptions& options) {
  check_fps(options.fps);
  if (options.max_frames < 0)
    throw InputError("the frame count is ", options.max_frames, "; expected 0 or more");
  const int threads = resolve_threads(options.threads);
  const OpenSource open = [&](Warn warn) -> std::unique_ptr<FrameSource> {
    std::unique_ptr<FrameSource> whole = open_whole(path, options.fps, threads, std::move(warn));
    if (options.max_frames == 0) return whole;
    return std::make_unique<FirstFrames>(std::move(whole), options.max_frames);
  };
  return threads == 1 ? open(options.warn) : read_ahead(open, options.warn);
}

Frame read_frame(const fs::path& path, int64_t number, const Progress& progress) {
  const std::unique_ptr<FrameSource> source = open_video(path, {.threads = 1});
  for (std::optional<Frame> frame; (frame = source->next()) && frame->number <= number;) {
    if (frame->number == number) return std::move(*frame);
    progress(path, frame->number, number);
  }
  throw InputError(path.string(), " has no frame ", number);
}

}  // namespace offramp
