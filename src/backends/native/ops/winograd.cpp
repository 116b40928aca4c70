#include "backends/native/ops/winograd.h"

#include <algorithm>
#include <array>

#include "backends/native/ops/kernels/reductions.h"
#include "backends/native/ops/kernels/winograd_transforms.h"
#include "base/parallel.h"

namespace offramp {
namespace {

using kernels::kPanel;
using kernels::kWinogradPlanes;
using kernels::kWinogradSpan;
using kernels::kWinogradTile;

using Taps = std::array<double, 3>;

/// Row `p` evaluates a three-tap filter at point `p`, over that point's Lagrange denominator.
constexpr std::array<Taps, kWinogradSpan> filter_transform() {
  constexpr double kA = kernels::kWinogradA;
  constexpr double kB = kernels::kWinogradB;
  const auto row = [](double point, double denominator) {
    return Taps{1 / denominator, point / denominator, point * point / denominator};
  };
  const double at_a = 2 * kA * kA * (kA * kA - kB * kB);
  const double at_b = 2 * kB * kB * (kB * kB - kA * kA);
  return {
      row(0, kA * kA * kB * kB), row(kA, at_a), row(-kA, at_a), row(kB, at_b), row(-kB, at_b), Taps{0, 0, 1}};
}

}  // namespace

bool WinogradConv::suits(int64_t inputs, int64_t outputs) {
  // The weights grow fourfold. Past this size, on the small maps that such layers get, reading them
  // from memory takes as long as the products that they save.
  constexpr int64_t kMostWeights = int64_t{512} * 256;
  return inputs % kPanel == 0 && outputs % kPanel == 0 && inputs * outputs <= kMostWeights;
}

WinogradConv::WinogradConv(const float* weights, const float* bias, int64_t inputs, int64_t outputs,
                           Precision precision)
    : bias_(bias, bias + outputs) {
  static constexpr auto kTransform = filter_transform();
  const Buffer transformed = borrow_floats(outputs * inputs);
  for (int64_t plane = 0; plane < kWinogradPlanes; ++plane) {
    std::array<float, 9> factors{};
    for (int tap = 0; tap < 9; ++tap) {
      factors[tap] = static_cast<float>(kTransform[plane / kWinogradSpan][tap / 3] *
                                        kTransform[plane % kWinogradSpan][tap % 3]);
    }
    parallel_ranges(outputs, kPanel, [&](int64_t begin, int64_t end) {
      for (int64_t output = begin; output < end; ++output) {
        std::array<const float*, 9> taps{};
        for (int tap = 0; tap < 9; ++tap) taps[tap] = weights + (output * 9 + tap) * inputs;
        kernels::weighted_sum(taps.data(), factors.data(), 9, inputs, transformed.get() + output * inputs);
      }
    });
    planes_.emplace_back(transformed.get(), nullptr, outputs, inputs,
                         MatrixFormat{precision == Precision::f32 ? precision : Precision::int16});
  }
}

void WinogradConv::run(const kernels::InputMap& in, const kernels::OutputMap& out, kernels::Clamp clamp,
                       const float* residual) const {
  constexpr int64_t kTilesPerTask = 4;
  constexpr int64_t kMostTiles = 96;  // Enough to pay for reading the weights, and still in cache.
  const int64_t across = ceil_div(out.width, kWinogradTile);
  const int64_t tiles = across * ceil_div(out.height, kWinogradTile);
  const int64_t batch = round_up(ceil_div(tiles, ceil_div(tiles, kMostTiles)), kernels::kTileRows);
  // One line of padding keeps the 36 planes out of each other's cache sets.
  const int64_t in_stride = batch * in.channels + kPanel;
  const int64_t out_stride = batch * out.channels + kPanel;
  const Buffer spread = borrow_floats(kWinogradPlanes * in_stride);
  const Buffer products = borrow_floats(kWinogradPlanes * out_stride);

  for (int64_t first = 0; first < tiles; first += batch) {
    const int64_t count = std::min(batch, tiles - first);
    const auto for_each_tile = [&](const auto& transform) {
      parallel_ranges(count, kTilesPerTask, [&](int64_t begin, int64_t end) {
        for (int64_t tile = begin; tile < end; ++tile) {
          transform(tile, (first + tile) / across * kWinogradTile, (first + tile) % across * kWinogradTile);
        }
      });
    };
    for_each_tile([&](int64_t tile, int64_t y, int64_t x) {
      kernels::winograd_input(in, y, x, {spread.get() + tile * in.channels, in_stride});
    });
    parallel_tasks(kWinogradPlanes, [&](int64_t plane) {
      planes_[plane].multiply({{spread.get() + plane * in_stride, in.channels, in.channels},
                               count,
                               products.get() + plane * out_stride});
    });
    for_each_tile([&](int64_t tile, int64_t y, int64_t x) {
      kernels::winograd_output({products.get() + tile * out.channels, out_stride}, bias_.data(), residual,
                               clamp, out, y, x);
    });
  }
}

}  // namespace offramp
