#include "track/grey.h"

#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

namespace offramp {
namespace {

// By value: the references of std::min and std::max can keep a loop from being vectorised.
uint8_t larger(uint8_t a, uint8_t b) { return a > b ? a : b; }
uint8_t smaller(uint8_t a, uint8_t b) { return a < b ? a : b; }
uint8_t less(uint8_t value, uint8_t amount) { return larger(value, amount) - amount; }
uint8_t distance(uint8_t a, uint8_t b) { return larger(a, b) - smaller(a, b); }
uint8_t capped(uint8_t value) { return smaller(value, kMostDifference); }

/// Leaves 0 in the last `unreached` pixels.
template <class Pixel>
Grey generate(const Grey& like, Eigen::Index unreached, Pixel pixel) {
  Grey result(like.rows(), like.cols());
  uint8_t* const out = result.data();
  const Eigen::Index count = like.size() - unreached;
#pragma omp simd
  for (Eigen::Index i = 0; i < count; ++i) out[i] = pixel(i);
  result.reshaped<Eigen::RowMajor>().tail(unreached) = 0;
  return result;
}

using Places = Eigen::Array<float, Eigen::Dynamic, 1, Eigen::ColMajor, kMostSamples>;

/// The stretches of one axis that the samples average. They overlap a little, which smooths the result.
struct Spans {
  Spans(float start, float extent, int count, Eigen::Index pixels)
      : length(
            std::min(std::max(extent / static_cast<float>(count), 1.0F) * 1.3F, static_cast<float>(pixels))) {
    const float step = extent / static_cast<float>(count);
    const float first = start + (step - length) / 2;
    begin = (first + Places::LinSpaced(count, 0, static_cast<float>(count - 1)) * step)
                .max(0)
                .min(static_cast<float>(pixels) - length);
  }

  float length;
  Places begin;
};

}  // namespace

Grey difference(const Grey& a, const Grey& b, const Grey& tolerance, int floor) {
  return generate(a, 0, [a = a.data(), b = b.data(), tolerance = tolerance.data(), floor](Eigen::Index i) {
    return capped(less(less(distance(a[i], b[i]), tolerance[i]), floor));
  });
}

Grey difference(const Grey& a, const Grey& b, int floor) {
  return generate(a, 0, [a = a.data(), b = b.data(), floor](Eigen::Index i) {
    return capped(less(distance(a[i], b[i]), floor));
  });
}

Grey edge_difference(const Grey& a, const Grey& b, const Grey& tolerance, int floor) {
  const Grey half = generate(a, 0, [a = a.data(), b = b.data()](Eigen::Index i) -> uint8_t {
    return (a[i] + static_cast<uint8_t>(~b[i]) + 1) >> 1;
  });
  const Eigen::Index below = 2 * a.cols();
  Grey edges =
      generate(a, below, [half = half.data(), tolerance = tolerance.data(), below, floor](Eigen::Index i) {
        const uint8_t step = larger(distance(half[i], half[i + 2]), distance(half[i], half[i + below]));
        return capped(less(less(step, tolerance[i]), floor));
      });
  edges.rightCols(2) = 0;
  return edges;
}

Grey slack(const Grey& picture) {
  const Eigen::Index width = picture.cols();
  const Grey steps = generate(picture, width, [pixels = picture.data(), width](Eigen::Index i) -> uint8_t {
    return larger(distance(pixels[i], pixels[i + 1]), distance(pixels[i], pixels[i + width])) / 3;
  });
  Grey result = steps;
  const Eigen::Index rest = picture.size() - width;
  const uint8_t* const own = steps.data();
  uint8_t* const out = result.data() + width;
#pragma omp simd
  for (Eigen::Index i = 0; i < rest; ++i) out[i] = larger(larger(own[i], own[i + width - 1]), own[i + width]);
  return result;
}

Grey wide_slack(const Grey& picture) {
  constexpr int kReach = 3;
  const Eigen::Index below = kReach * picture.cols();
  Grey result = Grey::Constant(picture.rows(), picture.cols(), kMostDifference);
  const Eigen::Index end = picture.size() - below;
  const uint8_t* const pixels = picture.data();
  uint8_t* const out = result.data();
#pragma omp simd
  for (Eigen::Index i = below; i < end; ++i) {
    out[i] = larger(larger(distance(pixels[i], pixels[i - kReach]), distance(pixels[i], pixels[i + kReach])),
                    larger(distance(pixels[i], pixels[i - below]), distance(pixels[i], pixels[i + below])));
  }
  return result;
}

Grey brightened(const Grey& picture, float gain) {
  if (std::abs(gain - 1) < 0.002F) return picture;
  constexpr int kShift = 7;
  const auto factor = static_cast<uint16_t>(std::lround(std::clamp(gain, 0.0F, 2.0F) * (1 << kShift)));
  return generate(picture, 0, [pixels = picture.data(), factor](Eigen::Index i) {
    const auto scaled = static_cast<int16_t>(static_cast<uint16_t>(pixels[i] * factor + 64) >> kShift);
    return static_cast<uint8_t>(scaled < 255 ? scaled : 255);
  });
}

Grey approached(const Grey& picture, const Grey& goal, int levels) {
  const auto most = static_cast<uint8_t>(std::min(levels, 255));
  return generate(picture, 0, [from = picture.data(), to = goal.data(), most](Eigen::Index i) -> uint8_t {
    return from[i] + smaller(less(to[i], from[i]), most) - smaller(less(from[i], to[i]), most);
  });
}

void shift(Grey& picture, int across, int down, const Grey& fill) {
  if (across == 0 && down == 0) return;
  Grey moved = fill;
  const Eigen::Index width = picture.cols() - std::abs(across);
  for (Eigen::Index y = 0; width > 0 && y < picture.rows() - std::abs(down); ++y) {
    std::copy_n(&picture(y + std::max(-down, 0), std::max(-across, 0)), width,
                &moved(y + std::max(down, 0), std::max(across, 0)));
  }
  picture = std::move(moved);
}

Floats cell_means(const Grey& picture, int side) {
  Floats cells(picture.rows() / side, picture.cols() / side);
  const Eigen::Index width = picture.cols();
  std::vector<uint16_t> buffer(2 * width);
  for (Eigen::Index y = 0; y < cells.rows(); ++y) {
    uint16_t* sums = buffer.data();
    std::fill_n(sums, width, 0);
    for (int line = 0; line < side; line += 2) {
      const uint8_t* const pixels = &picture.coeffRef(y * side + line, 0);
#pragma omp simd
      for (Eigen::Index x = 0; x < width; ++x) sums[x] += pixels[x] + pixels[x + width];
    }
    for (Eigen::Index count = width / 2; count >= cells.cols(); sums += 2 * count, count /= 2) {
#pragma omp simd
      for (Eigen::Index x = 0; x < count; ++x) sums[2 * count + x] = sums[2 * x] + sums[2 * x + 1];
    }
    for (Eigen::Index x = 0; x < cells.cols(); ++x)
      cells(y, x) = static_cast<float>(sums[x]) * (1.0F / static_cast<float>(side * side));
  }
  return cells;
}

Floats resample(const Grey& picture, const Box& region, int side) {
  constexpr int kMostLines = 3;  // Of those under one sample; more would cost time and change little.
  constexpr int kWhole = 256;    // The lines' weights add up to this, so that their sums fit in 16 bits.
  const Spans across(region.x1, region.width(), side, picture.cols());
  const Spans down(region.y1, region.height(), side, picture.rows());
  const int left = static_cast<int>(across.begin[0]);
  const int width = std::min(static_cast<int>(across.begin[side - 1] + across.length) + 1,
                             static_cast<int>(picture.cols())) -
                    left;
  const Places begin = across.begin - static_cast<float>(left), end = begin + across.length;
  const auto first = begin.cast<int>().eval(), last = end.cast<int>().eval();
  const Places first_part = begin - first.cast<float>(), last_part = end - last.cast<float>();

  Floats samples(side, side);
  std::vector<uint16_t> line(width + 1);
  std::vector<uint32_t> totals(width + 1);  // Only their differences count, so they may wrap around.
  const bool sparse = down.length > kMostLines;
  for (int y = 0; y < side; ++y) {
    uint16_t* const sums = line.data();
    std::fill_n(sums, width, 0);
    const float top = down.begin[y];
    for (int index = 0, weighed = 0; weighed < kWhole; ++index) {
      const int row =
          sparse ? static_cast<int>(top + down.length * (static_cast<float>(index) + 0.5F) / kMostLines)
                 : static_cast<int>(top) + index;
      const float covered = (static_cast<float>(row + 1) - top) / down.length;
      // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is never negative, and lround is a call.
      const int share = static_cast<int>(covered * kWhole + 0.5F);
      const int upto = sparse ? kWhole * (index + 1) / kMostLines : std::min(share, kWhole);
      const auto weight = static_cast<uint16_t>(upto - std::exchange(weighed, upto));
      const uint8_t* const pixels = &picture.coeffRef(std::min<Eigen::Index>(row, picture.rows() - 1), left);
#pragma omp simd
      for (int x = 0; x < width; ++x) sums[x] += weight * pixels[x];
    }
    std::exclusive_scan(line.begin(), line.end(), totals.begin(), 0U);
    for (int x = 0; x < side; ++x) {
      samples(y, x) = static_cast<float>(static_cast<int>(totals[last[x]] - totals[first[x]])) +
                      last_part[x] * sums[last[x]] - first_part[x] * sums[first[x]];
    }
  }
  samples *= 1 / (across.length * kWhole);
  return samples;
}

float median(Floats values) {
  float* const middle = values.data() + values.size() / 2;
  std::nth_element(values.data(), middle, values.data() + values.size());
  return *middle;
}

}  // namespace offramp
