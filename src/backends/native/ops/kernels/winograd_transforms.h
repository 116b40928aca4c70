#pragma once

#include "backends/native/ops/kernels/gemm.h"
#include "backends/native/ops/kernels/map.h"

// Winograd's F(4x4, 3x3): 36 products give a 4x4 tile of outputs, where the direct sum takes 144.
namespace offramp::kernels {

inline constexpr int64_t kWinogradTile = 4;
inline constexpr int64_t kWinogradSpan = 6;
inline constexpr int64_t kWinogradPlanes = kWinogradSpan * kWinogradSpan;

/// The polynomials are evaluated at 0, +-a, +-b and infinity. These points lose less precision than the
/// textbook's 1 and 2, and their powers are exact in binary.
inline constexpr float kWinogradA = 0.625F;
inline constexpr float kWinogradB = 1.5F;

/// The 36 transformed values of one tile: each a run of channels, `stride` floats from the next.
struct TilePlanes {
  float* data;
  int64_t stride;
};

/// Transforms the 6x6 inputs around the tile whose first output is (y, x). Channels fill whole panels.
void winograd_input(const InputMap& in, int64_t y, int64_t x, TilePlanes planes);

/// Transforms back, then adds the bias and the optional residual, and clamps.
void winograd_output(TilePlanes planes, const float* bias, const float* residual, Clamp clamp,
                     const OutputMap& out, int64_t y, int64_t x);

}  // namespace offramp::kernels
