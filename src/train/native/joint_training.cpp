#include "train/native/joint_training.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/batch_norm.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/cross_entropy_loss.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/randperm.h>

#include "backends/native/store/checkpoint.h"
#include "base/parallel.h"
#include "offramp/media.h"
#include "policy/chance.h"
#include "train/native/optimisers.h"

namespace offramp {
namespace {

constexpr int64_t kBatch = 16;
constexpr double kBranchWeight = 0.5;
constexpr double kBackboneRate = 5e-5;
constexpr double kHeadRate = 2e-4;

struct Batch {
  at::Tensor inputs, class_ids;
};

/// Half of the pictures are mirrored.
Batch load_batch(const CentreCrop& crop, const std::vector<Example>& examples, const at::Tensor& indices,
                 int64_t step) {
  std::vector<at::Tensor> inputs(indices.numel());
  at::Tensor class_ids = at::empty({indices.numel()}, at::kLong);
  parallel_tasks(indices.numel(), [&](int64_t row) {
    const Example& example = examples[indices.const_data_ptr<int64_t>()[row]];
    inputs[row] = crop(read_picture(example.file, crop.decoding_size()).view, crop.size);
    if (chance(step, row) < 0.5) inputs[row] = inputs[row].flip(3);
    class_ids.mutable_data_ptr<int64_t>()[row] = example.class_id;
  });
  return {at::cat(inputs).contiguous(at::MemoryFormat::ChannelsLast), class_ids};
}

}  // namespace

TensorMap train_jointly(const ModelParts& model, const std::vector<Example>& examples,
                        const LinearWeights& branch, const LinearWeights& last,
                        const TrainExitsOptions& options) {
  TensorMap weights = read_checkpoint(model.files.weights);
  std::vector<at::Tensor> backbone_parameters;
  for (auto& [name, tensor] : weights) {
    if (!tensor.is_floating_point()) continue;
    tensor = tensor.to(at::kFloat, false, true).contiguous();
    if (name.ends_with(".weight") || name.ends_with(".bias")) backbone_parameters.push_back(tensor);
  }
  // The plain layers hold these very tensors, so they see each step.
  const Network network =
      make_network(Weights(weights, model.files.weights), model.config, {Engine::reference});
  const int branch_stage = model.layout().branch_stages[0];
  const int last_stage = static_cast<int>(network.backbone->stages().size()) - 1;
  const int size = model.crop().size;
  const at::Generator random = at::detail::createCPUGenerator(options.seed);
  const auto shuffled = [&] { return at::randperm(std::ssize(examples), random).split(kBatch); };
  const auto start_pass = [&](const Batch& batch) {
    return ClassifierPass(*network.backbone, [&](int) { return batch.inputs; });
  };

  // The branch's batch norm starts as nearly the identity.
  const at::Tensor sample =
      start_pass(load_batch(model.crop(), examples, shuffled()[0], 0)).maps(size, branch_stage);
  const at::Tensor scale = sample.std({0, 2, 3}, false);
  const at::Tensor shift = sample.mean({0, 2, 3});
  Adam adam({{backbone_parameters, kBackboneRate},
             {{scale, shift, branch.weight, branch.bias, last.weight, last.bias}, kHeadRate}},
            options.epochs * ceil_div(std::ssize(examples), kBatch));

  while (adam.steps_taken() < adam.steps()) {
    for (const at::Tensor& indices : shuffled()) {
      options.progress("training the whole network", adam.steps_taken(), adam.steps());
      const Batch batch = load_batch(model.crop(), examples, indices, adam.steps_taken());
      adam.step([&] {
        ClassifierPass pass = start_pass(batch);
        const auto loss = [&](const at::Tensor& maps, const LinearWeights& layer) {
          return at::cross_entropy_loss(at::linear(maps.mean({2, 3}), layer.weight, layer.bias),
                                        batch.class_ids);
        };
        const at::Tensor normalised = at::batch_norm(pass.maps(size, branch_stage), scale, shift, {}, {},
                                                     true, 0, BatchNorm{}.epsilon, false);
        return loss(pass.maps(size, last_stage), last).add(loss(normalised, branch), kBranchWeight);
      });
    }
  }
  for (auto& entry : weights) entry.second = entry.second.detach();
  return weights;
}

}  // namespace offramp
