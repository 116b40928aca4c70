// The dot products of words, for each precision. Highway includes this once for each instruction set.
#if defined(OFFRAMP_DOT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OFFRAMP_DOT_INL_H
#undef OFFRAMP_DOT_INL_H
#else
#define OFFRAMP_DOT_INL_H
#endif

#include <hwy/highway.h>

#include "backends/native/ops/kernels/gemm.h"

HWY_BEFORE_NAMESPACE();
namespace offramp::kernels::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, kPanel>;
using Integers = hn::RebindToSigned<Floats>;
using Vector = hn::Vec<Floats>;
using Words = hn::Vec<Integers>;

/// Field `kIndex` of `kBits` in each word, with its sign.
template <int kBits, int kIndex>
HWY_INLINE Words field(Words words) {
  return hn::ShiftRight<32 - kBits>(hn::ShiftLeft<32 - kBits*(kIndex + 1)>(words));
}

struct DotF32 {
  using Tag = Floats;
  static HWY_INLINE Vector add(Vector sum, Vector row, Vector weights) {
    return hn::MulAdd(row, weights, sum);
  }
};

// The x86 forms are assembly because, given intrinsics, compilers start all of a step's products at once and
// spill the sums.
struct DotInt16 {
  using Tag = Integers;
  static HWY_INLINE Words add(Words sum, Words row, Words weights) {
#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX3_DL
    asm("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(row.raw), "v"(weights.raw));
#elif HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX2
    decltype(sum.raw) products;
    asm("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0"
        : "+v"(sum.raw), "=v"(products)
        : "v"(row.raw), "v"(weights.raw));
#elif HWY_ARCH_X86_64 && HWY_TARGET <= HWY_SSE4
    sum.raw = _mm_add_epi32(sum.raw, _mm_madd_epi16(row.raw, weights.raw));
#else
    sum = hn::Add(sum, hn::Mul(field<16, 0>(row), field<16, 0>(weights)));
    sum = hn::Add(sum, hn::Mul(field<16, 1>(row), field<16, 1>(weights)));
#endif
    return sum;
  }
#if HWY_ARCH_X86_64 && HWY_TARGET == HWY_AVX2
  /// Both products before both sums spreads better over the ports.
  static HWY_INLINE void add_two(Words (&sums)[2], Words row, const Words (&weights)[2]) {
    decltype(row.raw) products;
    asm("vpmaddwd %4, %3, %2; vpmaddwd %5, %3, %3; vpaddd %2, %0, %0; vpaddd %3, %1, %1"
        : "+x"(sums[0].raw), "+x"(sums[1].raw), "=&x"(products), "+&x"(row.raw)
        : "x"(weights[0].raw), "x"(weights[1].raw));
  }
#endif
};

/// The row's bytes are unsigned. Without VNNI each pair of products saturates at 16 bits, which the weights
/// are scaled to avoid.
struct DotInt8 {
  using Tag = Integers;
  static HWY_INLINE Words add(Words sum, Words row, Words weights) {
#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX3_DL
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(row.raw), "v"(weights.raw));
#elif HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX2
    constexpr int32_t kOne = 0x10001;
    alignas(64) static constexpr int32_t kOnes[kPanel] = {kOne, kOne, kOne, kOne, kOne, kOne, kOne, kOne,
                                                          kOne, kOne, kOne, kOne, kOne, kOne, kOne, kOne};
    decltype(sum.raw) products;
    asm("vpmaddubsw %3, %2, %1; vpmaddwd %4, %1, %1; vpaddd %1, %0, %0"
        : "+v"(sum.raw), "=v"(products)
        : "v"(row.raw), "v"(weights.raw), "m"(kOnes));
#else
    const Words low = hn::Set(Tag(), 0xFF);
    sum = hn::Add(sum, hn::Mul(hn::And(low, row), field<8, 0>(weights)));
    sum = hn::Add(sum, hn::Mul(hn::And(low, field<8, 1>(row)), field<8, 1>(weights)));
    sum = hn::Add(sum, hn::Mul(hn::And(low, field<8, 2>(row)), field<8, 2>(weights)));
    sum = hn::Add(sum, hn::Mul(hn::And(low, field<8, 3>(row)), field<8, 3>(weights)));
#endif
    return sum;
  }
};

/// For CPUs that have no bf16 instruction.
struct DotBf16 {
  using Tag = Floats;
  static HWY_INLINE Vector add(Vector sum, Vector row, Vector weights) {
    return hn::MulAdd(high(row), high(weights), hn::MulAdd(low(row), low(weights), sum));
  }
  static HWY_INLINE Vector low(Vector words) {
    return hn::BitCast(Tag(), hn::ShiftLeft<16>(hn::BitCast(Integers(), words)));
  }
  static HWY_INLINE Vector high(Vector words) {
    return hn::And(words, hn::BitCast(Tag(), hn::Set(Integers(), -0x10000)));
  }
};

#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX3_DL
struct DotNativeBf16 {
  using Tag = Floats;
  static HWY_INLINE Vector add(Vector sum, Vector row, Vector weights) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(row.raw), "v"(weights.raw));
    return sum;
  }
};
HWY_INLINE bool has_native_bf16() { return __builtin_cpu_supports("avx512bf16") != 0; }
#else
using DotNativeBf16 = DotBf16;
HWY_INLINE bool has_native_bf16() { return false; }
#endif

}  // namespace offramp::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
