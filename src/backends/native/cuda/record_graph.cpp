// The only code that needs CUDA's headers. It is a module of its own, opened when a model runs on a GPU.
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDAGuard.h>

#include "backends/native/ops/cuda.h"

static_assert(CUDA_VERSION >= 12040,
              "with older headers, CUDAGraph lacks members that torch's wheels write to");

namespace at::cuda {
// NOLINTNEXTLINE(readability-identifier-naming): it is torch's. It is weak because torch 2.11 has none.
[[gnu::weak]] void clearCublasWorkspacesForStream(cudaStream_t stream);
}  // namespace at::cuda

namespace {

/// Where torch has that function, a graph's end frees the stream's cuBLAS workspace under the graphs that
/// share it. Forgetting it before and after a recording gives each graph its own.
void forget_workspace(cudaStream_t stream) {
  if (at::cuda::clearCublasWorkspacesForStream != nullptr) at::cuda::clearCublasWorkspacesForStream(stream);
}

}  // namespace

extern "C" offramp::RecordGraph offramp_record_graph;

void offramp_record_graph(const std::function<void()>& work, std::function<void()>& replay) {
  // The default stream cannot be recorded.
  static const c10::cuda::CUDAStream recording = c10::cuda::getStreamFromPool();
  c10::cuda::getCurrentCUDAStream().synchronize();
  const c10::cuda::CUDAStreamGuard guard(recording);
  work();  // cuDNN and cuBLAS set themselves up on first use, which cannot be recorded.
  recording.synchronize();
  forget_workspace(recording);
  const std::shared_ptr<at::cuda::CUDAGraph> graph(new at::cuda::CUDAGraph, [](at::cuda::CUDAGraph* ending) {
    cudaDeviceSynchronize();  // A replay may still be running.
    delete ending;
  });
  graph->capture_begin({0, 0}, cudaStreamCaptureModeThreadLocal);
  try {
    work();
  } catch (...) {
    graph->capture_end();
    throw;
  }
  graph->capture_end();
  forget_workspace(recording);
  replay = [graph] { graph->replay(); };
}
