#include "backends/native/ops/kernels/narrow.h"

#include <cmath>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/native/ops/kernels/narrow.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace offramp::kernels::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Adding this leaves a small value's nearest integer in the lowest bits of the sum.
constexpr float kRounder = 0x1.8p23F;
constexpr float kTiny = 1e-30F;

template <size_t kMostLanes>
struct Narrower {
  using Floats = hn::CappedTag<float, kMostLanes>;
  using Bits = hn::RebindToUnsigned<Floats>;
  using Vector = hn::Vec<Floats>;
  static constexpr int64_t kLanes = hn::MaxLanes(Floats());

  /// The last vector overlaps the one before it, unless `count` is a whole number of them.
  template <class Step>
  static HWY_INLINE void for_each_vector(int64_t count, const Step& step) {
    for (int64_t at = 0; at + kLanes < count; at += kLanes) step(at);
    step(count - kLanes);
  }

  static HWY_INLINE void store_words(hn::Vec<Bits> bits, float* words) {
    hn::StoreU(hn::BitCast(Floats(), bits), Floats(), words);
  }

  static HWY_INLINE float squared_length(const float* row, int64_t count) {
    const Floats d;
    Vector sums[4] = {hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
    int64_t at = 0;
    for (; at + 4 * kLanes <= count; at += 4 * kLanes) {
      for (int v = 0; v < 4; ++v) {
        const Vector values = hn::LoadU(d, row + at + v * kLanes);
        sums[v] = hn::MulAdd(values, values, sums[v]);
      }
    }
    Vector sum = hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3]));
    for (; at < count; at += kLanes) {  // Counting a few values twice only leaves more room.
      const Vector values = hn::LoadU(d, row + std::min(at, count - kLanes));
      sum = hn::MulAdd(values, values, sum);
    }
    return hn::GetLane(hn::SumOfLanes(d, sum));
  }

  static HWY_INLINE void to_int16(const float* row, int64_t count, float per_unit, float* words) {
    const Floats d;
    const auto rounded = [&](int64_t at) HWY_ATTR {
      return hn::BitCast(Bits(),
                         hn::MulAdd(hn::LoadU(d, row + at), hn::Set(d, per_unit), hn::Set(d, kRounder)));
    };
    for_each_vector(count, [&](int64_t at) HWY_ATTR {
      store_words(hn::OrAnd(hn::ShiftLeft<16>(rounded(count + at)), rounded(at), hn::Set(Bits(), 0xFFFF)),
                  words + at);
    });
  }

  static HWY_INLINE void to_bf16(const float* row, int64_t count, float* words) {
    const auto rounded = [&](int64_t at) HWY_ATTR {
      return hn::Add(hn::BitCast(Bits(), hn::LoadU(Floats(), row + at)), hn::Set(Bits(), 0x8000));
    };
    for_each_vector(count, [&](int64_t at) HWY_ATTR {
      store_words(
          hn::OrAnd(hn::ShiftRight<16>(rounded(at)), rounded(count + at), hn::Set(Bits(), 0xFFFF0000)),
          words + at);
    });
  }

  /// Returns the scale.
  static HWY_INLINE float to_int8(const Narrowing& narrowing, const float* row, int64_t count, float* words) {
    const Floats d;
    const float* const balance = narrowing.balance;
    const auto balanced = [&](int64_t at) HWY_ATTR {
      return hn::Mul(hn::LoadU(d, row + at), hn::LoadU(d, balance + at));
    };
    Vector largest = hn::Set(d, kTiny);
    for_each_vector(count, [&](int64_t at) HWY_ATTR {
      const auto size = [&](int part) HWY_ATTR { return hn::Abs(balanced(part * count + at)); };
      largest = hn::Max(largest, hn::Max(hn::Max(size(0), size(1)), hn::Max(size(2), size(3))));
    });
    const float scale = hn::GetLane(hn::MaxOfLanes(d, largest)) / (narrowing.is_signed ? 127 : 255);
    const Vector per_unit = hn::Set(d, 1 / scale);
    const Vector zero = hn::Set(d, kRounder + (narrowing.is_signed ? 128 : 0));
    for_each_vector(count, [&](int64_t at) HWY_ATTR {
      const auto byte = [&](int part) HWY_ATTR {
        const Vector sum =
            hn::Max(hn::Set(d, kRounder), hn::MulAdd(balanced(part * count + at), per_unit, zero));
        return hn::BitCast(Bits(), sum);
      };
      // Above its lowest byte, a sum has bits set only from the 22nd on.
      const auto pair = [&](int part)
                            HWY_ATTR { return hn::Or(byte(part), hn::ShiftLeft<8>(byte(part + 1))); };
      store_words(hn::OrAnd(hn::ShiftLeft<16>(pair(2)), pair(0), hn::Set(Bits(), 0xFFFF)), words + at);
    });
    return scale;
  }

  static HWY_INLINE void gather(const Rows& rows, const float* row, float* to) {
    const int64_t length = rows.length;
    for (int64_t segment = 0; segment < rows.segments; ++segment, row += rows.segment_stride, to += length) {
      if (length < kLanes) {
        std::copy_n(row, length, to);
      } else {
        for_each_vector(length, [&](int64_t at) HWY_ATTR {
          hn::StoreU(hn::LoadU(Floats(), row + at), Floats(), to + at);
        });
      }
    }
  }

  static void run(const Narrowing& narrowing, const Rows& rows, Range range, float* words, float* scales) {
    // Rows go through each step in groups, which share a vector for their square roots.
    constexpr int64_t kLargestGroup = 8;
    constexpr int64_t kGroupValues = 4096;
    const int64_t count = word_count(narrowing.precision, rows.depth());
    const int64_t stride = row_stride(count);
    const int64_t padded = count * values_per_word(narrowing.precision);
    const int64_t group = std::clamp<int64_t>(kGroupValues / padded, 1, kLargestGroup);
    const bool in_place = rows.segments == 1 && padded == rows.length;
    std::vector<float> gathered(in_place ? 0 : group * padded);
    for (int64_t first = range.begin, size = 0; first < range.end;
         first += size, words += size * stride, scales += size) {
      size = std::min(group, range.end - first);
      const float* sources[kLargestGroup];
      for (int64_t r = 0; r < size; ++r) {
        if (!in_place) gather(rows, rows.row(first + r), &gathered[r * padded]);
        sources[r] = in_place ? rows.row(first + r) : &gathered[r * padded];
      }
      if (narrowing.precision == Precision::int16) {
        float lengths[kLargestGroup] = {}, per_unit[kLargestGroup];
        for (int64_t r = 0; r < size; ++r) lengths[r] = squared_length(sources[r], padded);
        const hn::CappedTag<float, kLargestGroup> d;
        for (int64_t r = 0; r < size; r += hn::MaxLanes(d)) {
          const auto length = hn::Sqrt(hn::Add(hn::LoadU(d, lengths + r), hn::Set(d, kTiny)));
          hn::StoreU(length, d, lengths + r);
          hn::StoreU(hn::Div(hn::Set(d, kInt16Length), length), d, per_unit + r);
        }
        for (int64_t r = 0; r < size; ++r) {
          scales[r] = lengths[r] * (1 / kInt16Length);
          to_int16(sources[r], count, per_unit[r], words + r * stride);
        }
      } else if (narrowing.precision == Precision::int8) {
        for (int64_t r = 0; r < size; ++r)
          scales[r] = to_int8(narrowing, sources[r], count, words + r * stride);
      } else {
        for (int64_t r = 0; r < size; ++r) to_bf16(sources[r], count, words + r * stride);
      }
    }
  }
};

void narrow_rows(const Narrowing& narrowing, const Rows& rows, Range range, float* words, float* scales) {
  // No part of a row is shorter than 8 values.
  constexpr size_t kWidest = hn::MaxLanes(hn::CappedTag<float, 16>());
  word_count(narrowing.precision, rows.depth()) >= 16
      ? Narrower<kWidest>::run(narrowing, rows, range, words, scales)
      : Narrower<std::min<size_t>(kWidest, 8)>::run(narrowing, rows, range, words, scales);
}

}  // namespace offramp::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace offramp::kernels {

HWY_EXPORT(narrow_rows);
void narrow_rows(const Narrowing& narrowing, const Rows& rows, Range range, float* words, float* scales) {
  HWY_DYNAMIC_DISPATCH(narrow_rows)(narrowing, rows, range, words, scales);
}

}  // namespace offramp::kernels
#endif
