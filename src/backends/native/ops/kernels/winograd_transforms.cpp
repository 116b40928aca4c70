#include "backends/native/ops/kernels/winograd_transforms.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/native/ops/kernels/winograd_transforms.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace offramp::kernels::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, kPanel>;
using Vector = hn::Vec<Floats>;
constexpr int64_t kLanes = hn::MaxLanes(Floats());
constexpr float kA = kWinogradA;
constexpr float kB = kWinogradB;

HWY_INLINE Vector add_scaled(Vector sum, float factor, Vector value) {
  return hn::MulAdd(hn::Set(Floats(), factor), value, sum);
}

HWY_INLINE void spread(const Vector (&in)[6], Vector (&out)[6]) {
  const Vector even_a = add_scaled(in[4], -kB * kB, in[2]);
  const Vector odd_a = add_scaled(in[3], -kB * kB, in[1]);
  const Vector even_b = add_scaled(in[4], -kA * kA, in[2]);
  const Vector odd_b = add_scaled(in[3], -kA * kA, in[1]);
  out[0] = add_scaled(add_scaled(in[4], -kA * kA - kB * kB, in[2]), kA * kA * kB * kB, in[0]);
  out[1] = add_scaled(even_a, kA, odd_a);
  out[2] = add_scaled(even_a, -kA, odd_a);
  out[3] = add_scaled(even_b, kB, odd_b);
  out[4] = add_scaled(even_b, -kB, odd_b);
  out[5] = add_scaled(add_scaled(in[5], -kA * kA - kB * kB, in[3]), kA * kA * kB * kB, in[1]);
}

HWY_INLINE void gather(const Vector (&in)[6], Vector (&out)[4]) {
  const Vector even_a = hn::Add(in[1], in[2]);
  const Vector odd_a = hn::Sub(in[1], in[2]);
  const Vector even_b = hn::Add(in[3], in[4]);
  const Vector odd_b = hn::Sub(in[3], in[4]);
  out[0] = hn::Add(in[0], hn::Add(even_a, even_b));
  out[1] = add_scaled(hn::Mul(hn::Set(Floats(), kA), odd_a), kB, odd_b);
  out[2] = add_scaled(hn::Mul(hn::Set(Floats(), kA * kA), even_a), kB * kB, even_b);
  out[3] = add_scaled(add_scaled(in[5], kA * kA * kA, odd_a), kB * kB * kB, odd_b);
}

template <bool kInside>
HWY_INLINE void transform_input(const InputMap in, int64_t top, int64_t left, TilePlanes planes) {
  const Floats d;
  for (int64_t channel = 0; channel < in.channels; channel += kLanes) {
    Vector across[6][6];
    for (int y = 0; y < 6; ++y) {
      Vector line[6];
#pragma GCC unroll 6
      for (int x = 0; x < 6; ++x) {
        const bool present = kInside || in.contains(top + y, left + x);
        line[x] = present ? hn::LoadU(d, in.at(top + y, left + x) + channel) : hn::Zero(d);
      }
      spread(line, across[y]);
    }
    for (int x = 0; x < 6; ++x) {
      Vector down[6];
      spread({across[0][x], across[1][x], across[2][x], across[3][x], across[4][x], across[5][x]}, down);
#pragma GCC unroll 6
      for (int y = 0; y < 6; ++y) hn::Store(down[y], d, planes.data + (y * 6 + x) * planes.stride + channel);
    }
  }
}

void winograd_input(const InputMap& in, int64_t y, int64_t x, TilePlanes planes) {
  if (in.contains(y - 1, x - 1) && in.contains(y + 4, x + 4)) {
    transform_input<true>(in, y - 1, x - 1, planes);
  } else {
    transform_input<false>(in, y - 1, x - 1, planes);
  }
}

void winograd_output(TilePlanes planes, const float* bias, const float* residual, Clamp clamp,
                     const OutputMap& map, int64_t top, int64_t left) {
  const Floats d;
  const OutputMap out = map;  // A copy that stores cannot alias.
  const int64_t height = std::min(kWinogradTile, out.height - top);
  const int64_t width = std::min(kWinogradTile, out.width - left);
  for (int64_t channel = 0; channel < out.channels; channel += kLanes) {
    Vector down[6][4];
    for (int x = 0; x < 6; ++x) {
      Vector column[6];
#pragma GCC unroll 6
      for (int y = 0; y < 6; ++y)
        column[y] = hn::Load(d, planes.data + (y * 6 + x) * planes.stride + channel);
      gather(column, down[x]);
    }
    const Vector offset = hn::LoadU(d, bias + channel);
    for (int y = 0; y < height; ++y) {
      Vector line[4];
      gather({down[0][y], down[1][y], down[2][y], down[3][y], down[4][y], down[5][y]}, line);
#pragma GCC unroll 4
      for (int x = 0; x < 4; ++x) {
        if (x >= width) break;
        const int64_t at = out.offset(top + y, left + x) + channel;
        Vector value = hn::Add(line[x], offset);
        if (residual != nullptr) value = hn::Add(value, hn::LoadU(d, residual + at));
        hn::StoreU(hn::Min(hn::Set(d, clamp.high), hn::Max(hn::Set(d, clamp.low), value)), d, out.data + at);
      }
    }
  }
}

}  // namespace offramp::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace offramp::kernels {

HWY_EXPORT(winograd_input);
void winograd_input(const InputMap& in, int64_t y, int64_t x, TilePlanes planes) {
  HWY_DYNAMIC_DISPATCH(winograd_input)(in, y, x, planes);
}

HWY_EXPORT(winograd_output);
void winograd_output(TilePlanes planes, const float* bias, const float* residual, Clamp clamp,
                     const OutputMap& out, int64_t y, int64_t x) {
  HWY_DYNAMIC_DISPATCH(winograd_output)(planes, bias, residual, clamp, out, y, x);
}

}  // namespace offramp::kernels
#endif
