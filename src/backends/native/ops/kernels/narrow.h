#pragma once

#include <algorithm>

#include "backends/native/ops/kernels/gemm.h"

// Rows of floats become rows of words. A row is cut into as many equal parts as a word has values, and word
// `i` takes value `i` of each part, the first part's in its lowest bits. So no lanes need to be shuffled.
namespace offramp::kernels {

constexpr int64_t values_per_word(Precision precision) {
  return precision == Precision::f32 ? 1 : precision == Precision::int8 ? 4 : 2;
}

/// Of a row of `depth` values, which is padded with zeros.
constexpr int64_t word_count(Precision precision, int64_t depth) {
  const int64_t values = values_per_word(precision);
  return values == 1 ? depth : std::max<int64_t>(8, (depth + values - 1) / values);
}

/// From one narrowed row to the next: an odd number of cache lines, if it is long. Rows that lie a power of
/// two apart compete for one set of the cache, which can halve the kernel's speed.
constexpr int64_t row_stride(int64_t words) { return words < 64 ? words : ((words + 15) / 16 | 1) * 16; }

/// An int16 row is scaled to this Euclidean length, and a column of weights to at most twice that. By
/// Cauchy-Schwarz their dot product then fits 32 bits, whatever the input.
inline constexpr float kInt16Length = 32000;

struct Narrowing {
  Precision precision;
  // Only for int8:
  const float* balance = nullptr;  ///< Multiplies each value first; padded like the row.
  bool is_signed = false;          ///< Then a byte is the value plus 128.
};

/// Writes the `words` of each row in `range`, `row_stride` apart, and for integers what a unit is worth.
void narrow_rows(const Narrowing& narrowing, const Rows& rows, Range range, float* words, float* scales);

}  // namespace offramp::kernels
