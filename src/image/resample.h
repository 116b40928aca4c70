#pragma once

#include <array>
#include <vector>

#include "image/resample_kernels.h"
#include "offramp/frame.h"

namespace offramp {

/// The first two are antialiased, as in Pillow; OpenCV and torchvision's detectors use the last.
enum class Interpolation { bilinear, bicubic, aliased_bilinear };

/// Of RGB values that run from 0 to 1.
struct Normalisation {
  std::array<float, 3> mean{0.485F, 0.456F, 0.406F};
  std::array<float, 3> deviation{0.229F, 0.224F, 0.225F};
};

inline constexpr Normalisation kZeroToOne{{0, 0, 0}, {1, 1, 1}};
inline constexpr Normalisation kZeroTo255{{0, 0, 0}, {1.0F / 255, 1.0F / 255, 1.0F / 255}};

/// Resize the whole picture to `resized`, then keep the central `cropped` part.
struct Resampling {
  Size resized;
  Size cropped;
  Interpolation interpolation = Interpolation::bilinear;
};

/// Scales the short side to `short_side`, rounding the long side down as torchvision and transformers do.
Size scale_short_side(Size size, int short_side);

/// Converts, resizes, crops and normalises in one pass, a line at a time. One thread at a time may use it.
class Resampler {
 public:
  /// The frame's pixels must outlive it.
  Resampler(const FrameView& frame, const Resampling& resampling, const Normalisation& normalisation);

  /// Writes line `y`: its red, green and blue each to their own place, with pixels `step` floats apart.
  void line(int64_t y, const std::array<float*, 3>& out, int64_t step);

 private:
  /// The weights along one axis.
  class Axis {
   public:
    /// `extent` is the picture's length in samples: less than `samples` for the chroma of an odd size.
    Axis(int samples, double extent, int resized, int cropped, Interpolation interpolation);
    kernels::Filter filter() const { return {first_.data(), weights_.data(), taps_}; }

   private:
    std::vector<int> first_;
    std::vector<float> weights_;
    int taps_;
  };

  FrameView frame_;
  int width_;
  Axis across_, down_, chroma_down_;
  kernels::ColourTransform colour_;
  int64_t step_;
  std::vector<float> line_, planes_;
};

}  // namespace offramp
