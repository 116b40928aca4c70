#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <span>

#include "backends/openvino/read_graph.h"
#include "offramp/engine.h"

namespace offramp {

/// One of a model's outputs, in f32.
struct Output {
  Shape shape;
  std::span<const float> values;
};

/// A graph compiled for this CPU. Any number of threads may run it at once.
class CompiledGraph {
 public:
  /// `precision` is f32 or bf16, and applies to the layers that the file has not quantised.
  CompiledGraph(std::string name, LoadedGraph graph, Precision precision, int threads);
  ~CompiledGraph();

  /// Readies it for runs on this many threads.
  void prepare(int threads) const;

  /// Every input is in f32, whatever the graph's type. The memory lent to `fill` and `read` is the runtime's
  /// own.
  void run(int threads, const std::vector<Shape>& inputs,
           const std::function<void(size_t input, std::span<float>)>& fill,
           const std::function<void(const std::vector<Output>&)>& read) const;

 private:
  struct Worker;
  class Lease;

  std::string name_;
  Precision precision_;
  std::string compiled_;
  mutable std::mutex mutex_;
  mutable std::condition_variable freed_;
  mutable std::list<Worker> workers_;
};

}  // namespace offramp
