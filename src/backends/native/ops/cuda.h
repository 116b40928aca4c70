#pragma once

#include <functional>
#include <list>
#include <memory>

#include "offramp/engine.h"

namespace at {
class Tensor;
}

namespace offramp {

/// Loads LibTorch's CUDA library, which would add seconds to every start if it were linked.
/// Throws `InputError` if there is none, or no GPU.
void require_cuda();

/// What the module that records graphs exports: it sets `replay` to repeat the GPU's part of `work`.
using RecordGraph = void(const std::function<void()>& work, std::function<void()>& replay);

/// Runs pieces of a network as CUDA graphs, one for each piece and shape of input. Threads may share it.
class GraphCache {
 public:
  using Piece = std::function<at::Tensor(const at::Tensor&)>;

  GraphCache();
  ~GraphCache();

  /// `piece(input)`, without waiting for the GPU. `id` tells pieces apart. The first axis of the input and of
  /// the result is the batch.
  at::Tensor run(int id, const at::Tensor& input, const Piece& piece) const;

 private:
  struct Graph;
  std::unique_ptr<std::list<Graph>> graphs_;  // The last used comes first.
};

}  // namespace offramp
