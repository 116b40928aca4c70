#pragma once

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/randn.h>
#include <gtest/gtest.h>

#include <random>

#include "backends/native/ops/layers.h"

namespace offramp {

inline constexpr Backend kTuned{Engine::tuned};
inline constexpr Backend kPlain{Engine::reference};

/// Seeded shapes and weights.
class RandomLayers {
 protected:
  int64_t between(int64_t least, int64_t most) {
    return std::uniform_int_distribution(least, most)(numbers_);
  }
  int64_t one_of(std::initializer_list<int64_t> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }
  at::Tensor noise(at::IntArrayRef shape) { return at::randn(shape, values_); }
  at::Tensor weights(at::IntArrayRef shape) {
    const at::Tensor values = noise(shape);
    return values.div(std::sqrt(values[0].numel()));
  }
  BatchNorm norm(int64_t count) {
    return {noise({count}), noise({count}), noise({count}), noise({count}).abs().add(0.5)};
  }

  static double relative_error(const at::Tensor& values, const at::Tensor& exact) {
    return to_host(values).sub(exact).norm().item<double>() / exact.norm().item<double>();
  }

 private:
  std::mt19937 numbers_{1};
  at::Generator values_ = at::detail::createCPUGenerator(1);
};

/// Runs each test under each instruction set of this CPU.
class EachInstructionSet : public testing::TestWithParam<std::string>, protected RandomLayers {
 protected:
  void SetUp() override { force_instruction_set(GetParam()); }
  void TearDown() override { force_instruction_set(""); }
};

}  // namespace offramp
