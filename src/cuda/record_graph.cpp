// The only code that needs CUDA's headers. It is a module of its own, opened when a model runs on a GPU.
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDAGuard.h>

#include "ops/cuda.h"

extern "C" offramp::RecordGraph offramp_record_graph;

void offramp_record_graph(const std::function<void()>& work, std::function<void()>& replay) {
  static const c10::cuda::CUDAStream recording =
      c10::cuda::getStreamFromPool();  // The default one cannot be.
  c10::cuda::getCurrentCUDAStream().synchronize();
  const c10::cuda::CUDAStreamGuard guard(recording);
  work();  // cuDNN and cuBLAS set themselves up on first use, which cannot be recorded.
  recording.synchronize();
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
  replay = [graph] { graph->replay(); };
}
