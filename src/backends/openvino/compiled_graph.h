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

/// A graph that is compiled for this CPU when it first runs. Any number of threads may run it at once.
class CompiledGraph {
 public:
  /// `precision` is f32 or bf16, and applies to the layers that the file has not quantised.
  CompiledGraph(std::string name, LoadedGraph graph, Precision precision);
  ~CompiledGraph();

  /// Every input is in f32, whatever the graph's type. The memory lent to `fill` and `read` is the runtime's
  /// own. With `recurs`, a dynamic graph may be compiled for these very shapes, which is some 5% faster.
  void run(int threads, const std::vector<Shape>& inputs, bool recurs,
           const std::function<void(size_t input, std::span<float>)>& fill,
           const std::function<void(const std::vector<Output>&)>& read) const;

  /// Whether a graph with a fixed shape could be rewritten for smaller pictures. The first call tries it.
  bool takes_other_sizes() const;

 private:
  struct Variant;
  struct Worker;
  class Lease;

  Variant& variant_for(const std::vector<Shape>& inputs, bool recurs) const;
  void build(Worker& worker) const;

  std::string name_, identity_;
  Precision precision_;
  bool is_dynamic_;
  mutable std::mutex compiling_;
  mutable std::shared_ptr<ov::Model> model_;  ///< For as long as there may be more to compile.
  GraphFiles files_;
  Shape picture_shape_;
  mutable std::once_flag rewriting_;
  mutable std::shared_ptr<ov::Model> rewritten_;

  mutable std::mutex mutex_;
  mutable std::condition_variable freed_;
  mutable std::map<std::vector<Shape>, int> uses_;
  mutable std::list<Variant>
      variants_;  ///< The first has the file's shapes. A fixed graph's second is rewritten.
  mutable std::list<Worker> workers_;
};

}  // namespace offramp
