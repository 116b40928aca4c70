#include "offramp/frame.h"

#include <cmath>

#include "offramp/error.h"

namespace offramp {

void check_picture_size(Size size) {
  if (size.width < 1 || size.height < 1 || size.width > kMaxSide || size.height > kMaxSide ||
      int64_t{size.width} * size.height > kMaxPixels) {
    throw InputError("the picture is ", size.width, "x", size.height, "; expected 1 to ", kMaxSide,
                     " pixels a side and at most ", kMaxPixels, " in all");
  }
}

void check_fps(double fps) {
  if (!(fps > 0) || std::isinf(fps)) throw InputError("the frame rate is ", fps, "; expected more than 0");
}

FrameView FrameView::packed(const uint8_t* data, Size size, PixelFormat format, std::ptrdiff_t stride) {
  FrameView view{.format = format, .size = size};
  for (int plane = 0; plane < view.plane_count(); ++plane) {
    const Size extent = view.plane_size(plane);
    const std::ptrdiff_t tight = std::ptrdiff_t{extent.width} * view.bytes_per_pixel(plane);
    const std::ptrdiff_t padded = plane > 0 && format == PixelFormat::i420 ? (stride + 1) / 2 : stride;
    view.planes[plane] = {data, stride == 0 ? tight : padded};
    if (data != nullptr) data += view.planes[plane].stride * extent.height;
  }
  return view;
}

int FrameView::plane_count() const {
  if (format == PixelFormat::i420) return 3;
  return format == PixelFormat::nv12 ? 2 : 1;
}

Size FrameView::plane_size(int plane) const {
  return plane == 0 ? size : Size{(size.width + 1) / 2, (size.height + 1) / 2};
}

int FrameView::bytes_per_pixel(int plane) const {
  switch (format) {
    case PixelFormat::rgb:
    case PixelFormat::bgr:
      return 3;
    case PixelFormat::rgbx:
    case PixelFormat::bgrx:
      return 4;
    case PixelFormat::nv12:
      return plane + 1;
    default:
      return 1;
  }
}

void FrameView::check() const {
  check_picture_size(size);
  for (int plane = 0; plane < plane_count(); ++plane) {
    const int row_bytes = plane_size(plane).width * bytes_per_pixel(plane);
    if (planes[plane].data == nullptr) throw InputError("plane ", plane, " of the frame is null");
    if (std::abs(planes[plane].stride) < row_bytes) {
      throw InputError("plane ", plane, " of the frame has a stride of ", planes[plane].stride,
                       " bytes, but its rows hold ", row_bytes);
    }
  }
}

}  // namespace offramp
