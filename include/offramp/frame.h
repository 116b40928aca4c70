#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace offramp {

struct Size {
  int width = 0;
  int height = 0;
  bool operator==(const Size&) const = default;
};

/// Pictures and frames past either limit are refused.
inline constexpr int kMaxSide = 32768;
inline constexpr int64_t kMaxPixels = int64_t{1} << 28;

/// Eight bits a sample. The fourth byte of `rgbx` and `bgrx` is ignored.
enum class PixelFormat { rgb, bgr, rgbx, bgrx, grey, nv12, i420 };
enum class YuvMatrix { bt601, bt709, bt2020 };

struct Plane {
  const uint8_t* data = nullptr;
  std::ptrdiff_t stride = 0;  ///< Bytes from one row to the next; negative for a bottom-up picture.
};

/// Pixels that the caller lends for the length of one call.
struct FrameView {
  PixelFormat format = PixelFormat::rgb;
  Size size;
  std::array<Plane, 3> planes{};
  YuvMatrix matrix = YuvMatrix::bt601;
  bool full_range = false;  ///< Of `nv12` and `i420`; the other formats always span 0 to 255.

  /// A frame in one buffer, its planes one after another. `stride` is the first plane's; 0 means no padding.
  static FrameView packed(const uint8_t* data, Size size, PixelFormat format = PixelFormat::rgb,
                          std::ptrdiff_t stride = 0);

  int plane_count() const;
  Size plane_size(int plane) const;
  int bytes_per_pixel(int plane) const;
  /// Throws `InputError` unless the size, pointers and strides describe a picture.
  void check() const;
};

/// Throws `InputError` for an empty size or one past the limits.
void check_picture_size(Size size);

/// Pixels together with what keeps them alive.
struct Picture {
  FrameView view;
  std::shared_ptr<const void> owner;
  /// The file that it came from, if that was a JPEG: often the smallest thing to send to a server.
  std::shared_ptr<const std::string> jpeg{};
};

/// A copy in packed RGB.
Picture to_rgb(const FrameView& frame);
/// The same into your own buffer, of three bytes a pixel. `order` is `rgb` or `bgr`.
void copy_pixels(const FrameView& frame, PixelFormat order, uint8_t* out);

/// The frame rate assumed for frames that come without times.
inline constexpr double kDefaultFps = 25;

/// Throws `InputError` unless `fps` is finite and positive.
void check_fps(double fps);

struct Frame : Picture {
  int64_t number = 0;  ///< Counts from 0.
  double time = 0;     ///< Seconds since the start of the stream.
  std::string file{};  ///< For a frame of a folder, its file's name.
};

class FrameSource {
 public:
  virtual ~FrameSource() = default;
  /// Empty at the end of the stream.
  virtual std::optional<Frame> next() = 0;
  /// What the source declares, for progress only; 0 when it does not say.
  virtual int64_t expected_frames() const = 0;
};

}  // namespace offramp
