#include "base/hash.h"
#include "exclusive.h"
#include "offramp/error.h"
#include "offramp/media.h"
#include "video_results.h"

namespace offramp::python {
namespace {

/// Enough of a frame to tell that its buffer has been used again.
std::string fingerprint_of(const FrameView& view) {
  constexpr int kLines = 32;
  Hash hash;
  for (int y = 0; y < view.size.height; y += view.size.height / kLines + 1)
    hash.add(view.planes[0].data + y * view.planes[0].stride,
             size_t{1} * view.size.width * view.bytes_per_pixel(0));
  return hash.hex();
}

}  // namespace

/// Reads on from where it stands, so that asking for the frames in order decodes each once.
class FrameKeeper::Recording {
 public:
  explicit Recording(const Path& path) : path_(std::filesystem::absolute(path)), written_(last_written()) {}

  Picture frame(int64_t number) {
    if (last_written() != written_)
      throw InputError(path_.string(), " has changed since this result was made");
    const Progress check_signals = interruptible();
    return reader_.with([&](Reader& reader) -> Picture {
      if (!reader.frame || reader.frame->number > number)
        reader = {open_video(path_, {.threads = 1, .warn = [](const std::string& /*reported*/) {}})};
      while (!reader.frame || reader.frame->number < number) {
        reader.frame = reader.source->next();
        if (!reader.frame) throw InputError(path_.string(), " has no frame ", number);
        check_signals("", 0, 0);
      }
      return *reader.frame;
    });
  }

 private:
  struct Reader {
    std::unique_ptr<FrameSource> source{};
    std::optional<Frame> frame{};
  };

  std::filesystem::file_time_type last_written() const {
    std::error_code gone;
    return std::filesystem::last_write_time(path_, gone);
  }

  Path path_;
  std::filesystem::file_time_type written_;
  Exclusive<Reader> reader_{{}};
};

FrameKeeper::FrameKeeper(Picture picture, std::shared_ptr<Recording> recording)
    : picture_(std::move(picture)), recording_(std::move(recording)) {}

FrameKeeper::FrameKeeper(const py::object& image, const FrameView& view, std::string format, bool hold)
    : image_(hold ? image : py::object()),
      weak_image_(py::reinterpret_steal<py::object>(PyWeakref_NewRef(image.ptr(), nullptr))),
      format_(std::move(format)),
      fingerprint_(fingerprint_of(view)) {
  if (!weak_image_) PyErr_Clear();
}

std::shared_ptr<FrameKeeper::Recording> FrameKeeper::recording(const Path& path) {
  std::error_code absent;
  const bool lasts =
      std::filesystem::is_regular_file(path, absent) || std::filesystem::is_directory(path, absent);
  return lasts ? std::make_shared<Recording>(path) : nullptr;
}

void FrameKeeper::let_go() {
  picture_ = {};
  image_ = {};
}

Picture FrameKeeper::picture(int64_t frame) const {
  if (picture_.owner) return picture_;
  if (recording_) return recording_->frame(frame);
  if (format_.empty())
    throw InputError("a live frame is kept only until its source's next result; take its image before then");
  const py::object image = image_ ? image_ : weak_image_ ? weak_image_() : py::none();
  if (!image.is_none()) {
    if (Picture picture = to_picture(image, format_); fingerprint_of(picture.view) == fingerprint_)
      return picture;
  }
  throw InputError("the picture of frame ", frame,
                   " has been changed or freed since; take its image before then");
}

VideoResult LatestFrame::pass_on(FrameResult result, FrameKeeper keeper) {
  if (const std::shared_ptr<FrameKeeper> earlier = latest_.lock()) earlier->let_go();
  const auto kept = std::make_shared<FrameKeeper>(std::move(keeper));
  latest_ = kept;
  return {std::move(result), kept};
}

}  // namespace offramp::python
