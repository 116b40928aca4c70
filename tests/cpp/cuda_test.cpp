#include "backends/native/ops/cuda.h"

#include <ATen/ops/full.h>
#include <ATen/ops/tensor.h>

#include <thread>

#include "backends/native/ops/attention.h"
#include "backends/native/ops/roi_align.h"
#include "backends/native/ops/tensors.h"
#include "backends/native/store/model_files.h"
#include "backends/native/store/safetensors.h"
#include "offramp/classifier.h"
#include "offramp/error.h"
#include "random_layers.h"
#include "scratch_folder.h"
#include "tiny_models.h"

namespace offramp {
namespace {

constexpr Backend kHalf{.precision = Precision::f16, .device = Device::cuda};
constexpr double kHalfError = 3e-3;
constexpr std::pair<Backend, double> kErrors[] = {
    {kHalf, kHalfError},
    {{.precision = Precision::bf16, .device = Device::cuda}, 2e-2},
    {{.precision = Precision::f32, .device = Device::cuda}, kHalfError}};  // cuDNN may use TF32.

class Cuda : public testing::Test, protected RandomLayers {
 protected:
  void SetUp() override try { require_cuda(); } catch (const InputError& error) {
    GTEST_SKIP() << error.what();
  }
};

/// Leaves NaN in the blocks that the GPU's allocator hands out next.
void spoil_free_memory() {
  std::vector<at::Tensor> blocks;
  for (int64_t count = 256; count <= 1 << 20; count *= 2) {
    for (int copy = 0; copy < 4; ++copy)
      blocks.push_back(at::full({count}, NAN, at::device(at::kCUDA).dtype(at::kHalf)));
  }
}

TEST(HalfWeights, AreRefusedIfTheyOverflow) {  // It needs no GPU: the check comes before the upload.
  const at::Tensor ones = at::full({4}, 1.0F), zeros = at::full({4}, 0.0F);
  const BatchNorm dead{.weight = ones, .bias = zeros, .mean = zeros, .variance = zeros};
  EXPECT_THROW(Conv({at::full({4, 4, 1, 1}, -300.0F), {}, dead}, kHalf), HalfOverflow);
  EXPECT_THROW(Linear(at::full({4, 4}, 7e4F), zeros, kHalf), HalfOverflow);
}

TEST(HalfResults, AreRefusedIfTheyOverflowed) {
  EXPECT_NO_THROW(results_to_host(at::full({4}, 6e4F).to(at::kHalf)));
  EXPECT_THROW(results_to_host(at::full({4}, 7e4F).to(at::kHalf)), HalfOverflow);
}

TEST_F(Cuda, Conv) {
  for (int round = 0; round < 40; ++round) {
    const int64_t inputs = one_of({3, 64, 48});
    const int64_t size = inputs == 48 ? 3 : one_of({1, 1, 3, 7});
    const ConvSpec spec{weights({48, inputs == 48 ? 1 : inputs, size, size}),  // 48 inputs are depthwise.
                        {},
                        norm(48),
                        between(1, 2),
                        static_cast<Activation>(between(0, 2))};
    const at::Tensor maps = channels_last(noise({2, inputs, between(1, 20), between(1, 20)}).mul(3));
    const Conv plain(spec, kPlain);
    const at::Tensor residual = noise(plain(maps).sizes());
    for (const auto& [backend, error] : kErrors) {
      SCOPED_TRACE(concat(to_string(backend.precision), ", round ", round));
      const Conv conv(spec, backend);
      spoil_free_memory();
      EXPECT_LT(relative_error(conv(backend.place(maps)), plain(maps)), error);
      EXPECT_LT(relative_error(conv(backend.place(maps), backend.place(residual)), plain(maps, residual)),
                error);
    }
  }
}

TEST_F(Cuda, Linear) {
  for (const Activation activation : {Activation::none, Activation::relu, Activation::relu6}) {
    for (const int64_t count : {1, 100}) {
      const at::Tensor weight = weights({92, 256}), bias = noise({92});
      const at::Tensor rows = noise({count, 256}).mul(3), residual = noise({count, 92});
      const Linear plain(weight, bias, kPlain, activation);
      for (const auto& [backend, error] : kErrors) {
        const Linear linear(weight, bias, backend, activation);
        EXPECT_LT(relative_error(linear(backend.place(rows)), plain(rows)), error);
        EXPECT_LT(relative_error(linear(backend.place(rows), backend.place(residual)), plain(rows, residual)),
                  error);
      }
    }
  }
}

TEST_F(Cuda, Attention) {
  const at::Tensor queries = noise({100, 256}).div(6);
  const at::Tensor keys = noise({140, 256});
  const at::Tensor values = noise({140, 256});
  EXPECT_LT(relative_error(attend(kHalf.place(queries), kHalf.place(keys), kHalf.place(values), 8, kHalf),
                           attend(queries, keys, values, 8, kPlain)),
            kHalfError);
}

TEST_F(Cuda, RegionsOfAPyramid) {
  const std::vector levels{channels_last(noise({1, 8, 20, 30})), channels_last(noise({1, 8, 1, 2}))};
  const std::vector<PyramidRegion> regions{
      {0, {0, 0, 30, 20}}, {1, {0.2F, 0, 2, 1}}, {0, {3.3F, 4.1F, 3.5F, 17}}, {0, {29.5F, 19.7F, 30, 20}}};
  const std::vector placed{kHalf.place(levels[0]), kHalf.place(levels[1])};
  EXPECT_LT(relative_error(align_regions(placed, regions, 7), align_regions(levels, regions, 7)), kHalfError);
}

TEST_F(Cuda, GraphsReplayOnNewInputsFromAnyThread) {
  ASSERT_TRUE(has_cuda_graphs());
  const ConvSpec spec{weights({16, 8, 3, 3})};
  const Conv conv(spec, kHalf);
  const GraphCache graphs;
  int host_runs = 0;
  const auto run = [&](const at::Tensor& maps) {
    return graphs.run(0, kHalf.place(maps), [&](const at::Tensor& input) {
      ++host_runs;
      return conv(input);
    });
  };
  std::vector<at::Tensor> inputs, outputs(40);
  for (size_t index = 0; index < outputs.size(); ++index)
    inputs.push_back(channels_last(noise({between(3, 4), 8, 9, 9})));
  {
    std::vector<std::jthread> threads(inputs.size());
    for (size_t index = 0; index < inputs.size(); ++index)
      threads[index] = std::jthread([&, index] { outputs[index] = run(inputs[index]); });
  }
  for (size_t index = 0; index < inputs.size(); ++index)
    EXPECT_LT(relative_error(outputs[index], Conv(spec, kPlain)(inputs[index])), kHalfError);
  EXPECT_EQ(host_runs, 3);  // The first sight, the warm-up and the recording.
}

TEST_F(Cuda, GraphsEndWhileOthersAreRecorded) {
  const at::Tensor weight = weights({64, 64}), bias = noise({64}), maps = channels_last(noise({1, 64, 9, 9}));
  const ConvSpec spec{weight.view({64, 64, 1, 1}), bias};
  const Conv conv(spec, kHalf);
  const at::Tensor exact = Conv(spec, kPlain)(maps);
  const auto load_run_and_drop = [&] {
    for (int model = 0; model < 20; ++model) {
      const GraphCache graphs;
      for (int run = 0; run < 3; ++run) {
        const at::Tensor output =
            graphs.run(0, kHalf.place(maps), [&](const at::Tensor& input) { return conv(input); });
        EXPECT_LT(relative_error(output, exact), kHalfError);
      }
    }
  };
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) thread = std::jthread([&] { EXPECT_NO_THROW(load_run_and_drop()); });
}

/// Whole networks, on the CPU in f32 and on the GPU in each precision.
class CudaModel : public Cuda {
 protected:
  EarlyExitModel on_cpu(tiny::Kind kind) {
    tiny::make_model(folder_.path(), kind);
    return EarlyExitModel::load(folder_.path(), {.precision = Precision::f32});
  }

  EarlyExitModel on_gpu(const Backend& backend) {
    return EarlyExitModel::load(folder_.path(), {.precision = backend.precision, .device = Device::cuda});
  }

  /// Drops the exits, and fills the classifier's last layer with `value`.
  void fill_last_layer(float value) {
    const fs::path path = folder_.path() / ModelFiles::kWeightsName;
    TensorFile file = read_safetensors(path);
    for (auto& [name, tensor] : file.tensors) {
      if (tensor.dim() == 2) tensor = at::full(tensor.sizes(), value);
    }
    write_safetensors(path, file);
    fs::remove(folder_.path() / ExitsFile::kName);
  }

  FrameView picture(Size size) {
    const at::Tensor shade = noise({3}).mul(60).add(128);
    pixels_.push_back(noise({size.height, size.width, 3}).mul(40).add(shade).clamp(0, 255).to(at::kByte));
    return FrameView::packed(pixels_.back().const_data_ptr<uint8_t>(), size);
  }

 private:
  ScratchFolder folder_;
  std::vector<at::Tensor> pixels_;
};

TEST_F(CudaModel, ABatchShrinksBetweenExits) {
  const EarlyExitModel cpu = on_cpu(tiny::Kind::classifier);
  for (const auto& [backend, error] : kErrors) {
    const EarlyExitModel gpu = on_gpu(backend);
    for (const int count : {1, 1, 1, 7, 5, 8, 6, 32, 32, 32}) {  // Each size runs plainly, then as a graph.
      SCOPED_TRACE(concat(to_string(backend.precision), ", ", count, " pictures"));
      std::vector<FrameView> pictures;
      std::vector<int64_t> staying;
      for (int row = 0; row < count; ++row) {
        pictures.push_back(picture({40, 36}));
        if (row % 3 != 1) staying.push_back(row);
      }
      const auto logits = [&](const EarlyExitModel& model) {
        const auto pass = model.classifier().start(pictures);
        std::vector<float> values;
        for (const auto& row : pass->logits(0)) values.insert(values.end(), row.begin(), row.end());
        pass->keep_rows(staying);
        for (const auto& row : pass->logits(1)) values.insert(values.end(), row.begin(), row.end());
        return at::tensor(values);
      };
      EXPECT_LT(relative_error(logits(gpu), logits(cpu)), 3 * error);
    }
  }
}

TEST_F(CudaModel, PicturesThatFailToLoadLeaveTheBatch) {
  const EarlyExitModel cpu = on_cpu(tiny::Kind::classifier);
  const FrameView view = picture({40, 36});
  const Classification right = Classifier(cpu, {.exits = false})(view);
  Classifier(on_gpu(kHalf), {.exits = false})
      .run(
          40,
          [&](int64_t index) {  // All of the first group fail.
            if (index < 35) throw InputError("unreadable");
            return Picture{view, nullptr};
          },
          [&](int64_t index, const Classification& result) {
            EXPECT_EQ(result.error.empty(), index >= 35);
            EXPECT_NEAR(result.confidence, index >= 35 ? right.confidence : 0, 0.01);
          });
}

TEST_F(CudaModel, AutoLeavesF16IfTheWeightsOverflow) {
  on_cpu(tiny::Kind::classifier);
  EXPECT_EQ(on_gpu({.precision = Precision::automatic}).precision(), Precision::f16);
  fill_last_layer(1e5F);
  EXPECT_EQ(on_gpu({.precision = Precision::automatic}).precision(), Precision::f32);
  EXPECT_THROW(on_gpu(kHalf), HalfOverflow);
}

TEST_F(CudaModel, LogitsThatOverflowAreAnError) {
  on_cpu(tiny::Kind::classifier);
  fill_last_layer(6.5e4F);
  EXPECT_THROW(Classifier(on_gpu(kHalf))(picture({40, 36})), HalfOverflow);
}

TEST_F(CudaModel, ThreadsShareIt) {
  const EarlyExitModel cpu = on_cpu(tiny::Kind::classifier), gpu = on_gpu(kHalf);
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) {
    const FrameView view = picture({40, 36});
    thread = std::jthread([&gpu, view, exact = cpu.exit_logits(view)] {
      for (int round = 0; round < 20; ++round)
        EXPECT_LT(relative_error(gpu.exit_logits(view), exact), 3 * kHalfError);
    });
  }
}

class CudaDetector : public CudaModel, public testing::WithParamInterface<tiny::Kind> {};

TEST_P(CudaDetector, FindsTheBoxesAndChangesThatTheCpuDoes) {
  const EarlyExitModel cpu = on_cpu(GetParam());
  for (const auto& [backend, error] : kErrors) {
    const EarlyExitModel gpu = on_gpu(backend);
    for (const Size size : {Size{100, 70}, Size{32, 32}}) {
      std::vector<at::Tensor> cpu_before, gpu_before;
      for (int frame = 0; frame < 4; ++frame) {
        SCOPED_TRACE(concat(to_string(backend.precision), ", width ", size.width, ", frame ", frame));
        const at::Tensor input = cpu.preprocess(picture(size), size.height);
        std::vector<at::Tensor> cpu_now, gpu_now;
        const std::vector<Detection> right = cpu.detect(input, cpu_now), found = gpu.detect(input, gpu_now);
        EXPECT_LT(relative_error(gpu_now.back(), cpu_now.back()), 3 * error);
        ASSERT_FALSE(right.empty() || found.empty());
        EXPECT_NEAR(found[0].score, right[0].score, 3 * error);
        if (frame > 0) {
          EXPECT_LT(
              relative_error(gpu.teem(1, gpu_now[1], gpu_before[1]), cpu.teem(1, cpu_now[1], cpu_before[1])),
              3 * error);
        }
        cpu_before = cpu_now;
        gpu_before = gpu_now;
      }
    }
  }
}

TEST_P(CudaDetector, MapsThatOverflowAreAnError) {
  const at::Tensor input = on_cpu(GetParam()).preprocess(picture({100, 70}), 70);
  std::vector<at::Tensor> features;
  EXPECT_THROW(on_gpu(kHalf).detect(input.mul(1e6), features), HalfOverflow);
}

INSTANTIATE_TEST_SUITE_P(Cuda, CudaDetector, testing::Values(tiny::Kind::detr, tiny::Kind::faster_rcnn));

}  // namespace
}  // namespace offramp
