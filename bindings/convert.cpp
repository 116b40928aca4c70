#include "convert.h"

#include "base/text.h"
#include "offramp/error.h"
#include "offramp/media.h"

namespace offramp::python {
namespace {

/// Any PIL mode as a viewer shows it.
py::object flatten_pil(const py::object& image) {
  py::object upright = image;
  constexpr int kOrientationTag = 274;
  if (!image.attr("getexif")().attr("get")(kOrientationTag, 1).equal(py::int_(1))) {
    upright = py::module_::import("PIL.ImageOps").attr("exif_transpose")(image);
  }
  const auto mode = upright.attr("mode").cast<std::string>();
  if (mode.starts_with("I;16"))
    return py::array::ensure(upright).attr("__rshift__")(8).attr("astype")("uint8");
  if (mode == "I" || mode == "F") return upright;  // These have no agreed range, and are refused.
  if (upright.attr("has_transparency_data").cast<bool>()) {
    const py::module_ pil = py::module_::import("PIL.Image");
    return pil.attr("alpha_composite")(pil.attr("new")("RGBA", upright.attr("size"), "white"),
                                       upright.attr("convert")("RGBA"));
  }
  return mode == "RGB" || mode == "L" ? upright : upright.attr("convert")("RGB");
}

py::array as_array(const py::object& image) {
  py::object source = image;
  if (py::hasattr(image, "getexif")) source = flatten_pil(image);
  if (py::hasattr(image, "detach")) {
    source = image.attr("detach")().attr("cpu")();
    const auto shape = source.attr("shape").cast<std::vector<int64_t>>();
    if (shape.size() == 3 && shape[0] <= 4 && shape[2] > 4) source = source.attr("permute")(1, 2, 0);
  }
  py::array array = py::array::ensure(source);
  const auto channels = array && array.ndim() == 3 ? array.shape(2) : 1;
  if (!array || !py::isinstance<py::array_t<uint8_t>>(array) || array.ndim() < 2 || array.ndim() > 3 ||
      channels == 2 || channels < 1 || channels > 4) {
    const py::str got = array && array.ndim() > 0
                            ? py::str("{} {}").format(array.dtype(), array.attr("shape"))
                            : py::str(py::type::of(image).attr("__name__"));
    throw InputError("got ", got.cast<std::string>(),
                     "; expected a picture of uint8 with the shape (H, W, 3), (H, W, 4) or (H, W)");
  }
  return array;
}

Size size_of(const py::array& array) {
  const auto side = [&](int axis) {
    return static_cast<int>(std::min<py::ssize_t>(array.shape(axis), INT32_MAX));
  };
  const Size size{side(1), side(0)};
  check_picture_size(size);
  return size;
}

Picture yuv_picture(py::array array, PixelFormat format) {
  const Size buffer = size_of(array);
  if (array.ndim() != 2 || buffer.height % 3 != 0 || buffer.width % 2 != 0) {
    throw InputError("expected a YUV frame with the shape (H * 3 / 2, W), and W even");
  }
  array = py::array::ensure(array, py::array::c_style);
  return {FrameView::packed(static_cast<const uint8_t*>(array.data()), {buffer.width, buffer.height / 3 * 2},
                            format),
          std::make_shared<py::array>(array)};
}

}  // namespace

Picture to_picture(const py::object& image, const std::string& format) {
  py::array array = as_array(image);
  if (format == "nv12" || format == "i420")
    return yuv_picture(array, format == "nv12" ? PixelFormat::nv12 : PixelFormat::i420);
  if (format != "rgb" && format != "bgr")
    throw InputError("there is no format '", format, "'; expected rgb, bgr, nv12 or i420");
  const Size size = size_of(array);
  const py::ssize_t channels = array.ndim() == 3 ? array.shape(2) : 1;
  bool bgr = format == "bgr";
  if (channels == 3 && array.strides(2) == -1) {  // frame[..., ::-1]
    array = array[py::make_tuple(py::ellipsis(), py::slice(py::none(), py::none(), py::int_(-1)))];
    bgr = !bgr;
  }
  const py::ssize_t row_bytes = size.width * channels;
  if (array.strides(1) != channels || (channels > 1 && array.strides(2) != 1) ||
      std::abs(array.strides(0)) < row_bytes) {
    array = array.attr("copy")("C");
  }
  FrameView view{.format = PixelFormat::grey, .size = size};
  if (channels == 3) view.format = bgr ? PixelFormat::bgr : PixelFormat::rgb;
  if (channels == 4) view.format = bgr ? PixelFormat::bgrx : PixelFormat::rgbx;
  view.planes[0] = {static_cast<const uint8_t*>(array.data()), array.strides(0)};
  return {view, std::make_shared<py::array>(array)};
}

Picture load_picture(const py::object& image, const std::string& format) {
  return is_path(image) ? read_picture(image.cast<Path>()) : to_picture(image, format);
}

std::vector<Box> to_boxes(const FloatArray& corners) {
  if (corners.size() > 0 && (corners.ndim() != 2 || corners.shape(1) != 4))
    throw InputError("expected boxes with the shape (N, 4)");
  std::vector<Box> boxes(corners.size() / 4);
  for (py::ssize_t row = 0; row < std::ssize(boxes); ++row)
    boxes[row] = {corners.at(row, 0), corners.at(row, 1), corners.at(row, 2), corners.at(row, 3)};
  return boxes;
}

py::array_t<uint8_t> to_array(const FrameView& frame, bool bgr) {
  py::array_t<uint8_t> pixels({frame.size.height, frame.size.width, 3});
  copy_pixels(frame, bgr ? PixelFormat::bgr : PixelFormat::rgb, pixels.mutable_data());
  return pixels;
}

void check_decoded_format(const std::string& format) {
  if (format != "rgb" && format != "bgr")
    throw InputError("decoded frames cannot be given as '", format, "'; expected rgb or bgr");
}

Picture to_mask(const py::object& mask) {
  if (mask.is_none()) return {};
  if (is_path(mask)) return read_picture(mask.cast<Path>());
  const py::array array = py::array::ensure(mask);
  return to_rgb(
      to_picture(array && array.dtype().kind() == 'b' ? array.attr("astype")("uint8") : mask, "rgb").view);
}

py::iterator iterate_pictures(const py::object& images) {
  const auto shape = py::getattr(images, "shape", py::tuple()).cast<std::vector<int64_t>>();
  const bool channels_first = shape.size() == 3 && shape[0] == 3 && py::hasattr(images, "detach");
  if (is_path(images) || shape.size() == 2 || (shape.size() == 3 && shape[2] <= 4) || channels_first) {
    throw InputError(
        "got one picture; expected several, such as a list or an array with the shape (N, H, W, 3)");
  }
  return py::iter(images);
}

Progress interruptible(const py::object& callback) {
  // A handle, since this is copied without the GIL. The caller's argument keeps it alive.
  return [callback = py::handle(callback)](const std::string& task, int64_t done, int64_t total) {
    const py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (!callback.is_none()) callback(decode_name(task), done, total);
  };
}

void warn(const std::string& message) {
  const py::gil_scoped_acquire gil;
  py::module_::import("warnings").attr("warn")(decode_name(message), py::handle(PyExc_RuntimeWarning));
}

py::str decode_name(const std::string& text) {
  return py::reinterpret_steal<py::str>(PyUnicode_DecodeFSDefaultAndSize(text.data(), std::ssize(text)));
}

Model to_model(const py::object& model, int threads) {
  if (py::isinstance<Model>(model)) return model.cast<Model>();
  const std::string name = py::module_::import("os").attr("fsencode")(model).cast<std::string>();
  const LoadOptions options{.threads = threads, .progress = interruptible()};
  const py::gil_scoped_release release;
  return open_model(name, options);
}

AnyModel most_specific(const Model& model) try { return EarlyExitModel(model); } catch (const ModelError&) {
  return model;
}

void set_min_scores(const MinScore& given, DetectOptions& options) {
  if (!given) return;
  options.class_min_scores.clear();
  if (given->index() == 0) options.min_score = std::get<float>(*given);
  if (given->index() == 2) parse_min_scores(split(std::get<std::string>(*given), ','), options);
  if (given->index() != 1) return;
  for (const auto& [key, score] : std::get<1>(*given)) {
    const std::string name =
        key.index() == 0 ? std::to_string(std::get<int>(key)) : std::get<std::string>(key);
    if (name == "*") {
      options.min_score = score;
    } else {
      options.class_min_scores[name] = score;
    }
  }
}

}  // namespace offramp::python
