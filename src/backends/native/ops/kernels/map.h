#pragma once

#include <cstdint>

namespace offramp::kernels {

/// One feature map, [height][width][channels].
template <class Value>
struct Map {
  Value* data = nullptr;
  int64_t height = 0;
  int64_t width = 0;
  int64_t channels = 0;

  int64_t size() const { return height * width * channels; }
  int64_t offset(int64_t y, int64_t x) const { return (y * width + x) * channels; }
  Value* at(int64_t y, int64_t x) const { return data + offset(y, x); }
  bool contains(int64_t y, int64_t x) const { return y >= 0 && y < height && x >= 0 && x < width; }
};

using InputMap = Map<const float>;
using OutputMap = Map<float>;

}  // namespace offramp::kernels
