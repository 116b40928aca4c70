#include "backends/native/ops/cuda.h"

#include <ATen/core/Tensor.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <ATen/ops/empty.h>
#include <c10/core/InferenceMode.h>
#include <dlfcn.h>

#include <algorithm>
#include <bit>
#include <filesystem>
#include <mutex>

#include "offramp/error.h"

namespace offramp {
namespace {

/// Opens a library in the folder of the one that holds `symbol`.
void* open_beside(const void* symbol, const char* name, int flags) {
  Dl_info known{};
  dladdr(symbol, &known);
  return dlopen(std::filesystem::path(known.dli_fname).replace_filename(name).c_str(), flags);
}

// A graph has one set of buffers, and while one is recorded, no other may be recorded or destroyed.
std::mutex one_at_a_time;

RecordGraph* graph_recorder() {
  static void* const module =
      open_beside(reinterpret_cast<const void*>(&graph_recorder), "libofframp_cuda.so", RTLD_NOW);
  return module == nullptr ? nullptr : reinterpret_cast<RecordGraph*>(dlsym(module, "offramp_record_graph"));
}

}  // namespace

void require_cuda() {
  // LibTorch notes once whether CUDA is there, so nothing may ask it before this.
  if (open_beside(reinterpret_cast<const void*>(&at::detail::getCUDAHooks), "libtorch_cuda.so",
                  RTLD_NOW | RTLD_GLOBAL) == nullptr)
    throw InputError("the device cuda needs a torch that was built with CUDA: ", dlerror());
  if (!at::detail::getCUDAHooks().hasCUDART())
    throw InputError(
        "LibTorch has started without CUDA in this process; load the cuda model first, or import torch "
        "before offramp");
  if (!at::detail::getCUDAHooks().hasCUDA())
    throw InputError("the device cuda is not available: torch finds no GPU, or no driver for one");
}

bool has_cuda_graphs() { return graph_recorder() != nullptr; }

struct GraphCache::Graph {
  int id;
  std::vector<int64_t> shape;
  at::Tensor input{}, output{};
  std::function<void()> replay{};
};

GraphCache::GraphCache() : graphs_(std::make_unique<std::list<Graph>>()) {}

GraphCache::~GraphCache() {
  if (graphs_->empty()) return;
  const std::lock_guard lock(one_at_a_time);
  graphs_->clear();
}

at::Tensor GraphCache::run(int id, const at::Tensor& input, const Piece& piece) const {
  constexpr size_t kMostGraphs = 48;
  if (!has_cuda_graphs()) return piece(input);
  const int64_t count = input.size(0);
  std::vector<int64_t> shape = input.sizes().vec();
  shape[0] = static_cast<int64_t>(std::bit_ceil<uint64_t>(count));  // So that batches share few graphs.

  const std::lock_guard lock(one_at_a_time);
  const auto known = std::find_if(graphs_->begin(), graphs_->end(),
                                  [&](const Graph& graph) { return graph.id == id && graph.shape == shape; });
  if (known == graphs_->end()) {  // Recording pays only for a shape that comes again.
    graphs_->push_front({id, shape});
    if (graphs_->size() > kMostGraphs) graphs_->pop_back();
    return piece(input);
  }
  graphs_->splice(graphs_->begin(), *graphs_, known);
  Graph& graph = *known;
  if (!graph.replay) {
    const c10::InferenceMode for_any_later_caller(false);
    graph.input = at::empty(shape, input.options(), at::MemoryFormat::ChannelsLast).zero_();
    graph_recorder()([&] { graph.output = piece(graph.input); }, graph.replay);
  }
  graph.input.narrow(0, 0, count).copy_(input);
  graph.replay();
  return graph.output.narrow(0, 0, count).clone();
}

}  // namespace offramp
