#include "backends/openvino/compiled_graph.h"

#include <openvino/core/preprocess/pre_post_process.hpp>
#include <sstream>

#include "backends/openvino/compiled_cache.h"
#include "backends/openvino/runtime.h"
#include "base/hash.h"
#include "base/threads.h"

namespace offramp {
namespace {

constexpr const char* kDevice = "CPU";

ov::AnyMap properties(Precision precision, int threads) {
  // Left to itself, OpenVINO takes bf16 or f16 where the CPU has them, which moves boxes by pixels.
  return {ov::hint::inference_precision(precision == Precision::bf16 ? ov::element::bf16 : ov::element::f32),
          ov::hint::performance_mode(ov::hint::PerformanceMode::LATENCY), ov::num_streams(1),
          ov::inference_num_threads(threads),
          ov::hint::enable_cpu_pinning(false)};  // Two processes would pin themselves to the same cores.
}

std::shared_ptr<ov::Model> with_f32_ports(const std::shared_ptr<ov::Model>& model) {
  ov::preprocess::PrePostProcessor ports(model);
  for (size_t index = 0; index < model->inputs().size(); ++index)
    ports.input(index).tensor().set_element_type(ov::element::f32);
  for (size_t index = 0; index < model->outputs().size(); ++index)
    ports.output(index).tensor().set_element_type(ov::element::f32);
  return ports.build();
}

std::string exported(ov::CompiledModel& model) {
  std::ostringstream bytes;
  model.export_model(bytes);
  return std::move(bytes).str();
}

/// It uses the weights where they lie in `compiled`.
ov::CompiledModel imported(const std::string& compiled, Precision precision, int threads) {
  const ov::Tensor bytes(ov::element::u8, {compiled.size()}, static_cast<const void*>(compiled.data()));
  return openvino_core().import_model(bytes, kDevice, properties(precision, threads));
}

/// Leaves in `compiled` what further workers can import.
ov::CompiledModel compile_or_import(LoadedGraph graph, Precision precision, int threads,
                                    std::string& compiled) {
  ov::Core& core = openvino_core();
  const std::vector<std::string> abilities = core.get_property(kDevice, ov::device::capabilities);
  if (precision == Precision::bf16 && std::ranges::count(abilities, ov::device::capability::BF16) == 0)
    throw ModelError("this CPU has no bf16 that OpenVINO can use");
  Hash key;
  key.add(concat(graph.identity, to_string(precision), version(), ov::get_openvino_version().buildNumber,
                 core.get_property(kDevice, ov::device::full_name)));
  for (const std::string& ability : abilities) key.add(ability);
  if (compiled = read_compiled(key.hex()); !compiled.empty()) {
    graph.model.reset();
    return imported(compiled, precision, threads);
  }
  ov::CompiledModel model = core.compile_model(with_f32_ports(std::exchange(graph.model, {})), kDevice,
                                               properties(precision, threads));
  compiled = exported(model);
  keep_compiled(key.hex(), compiled);
  return model;
}

}  // namespace

/// OpenVINO fixes the number of threads when it compiles, and runs one input at a time on them.
struct CompiledGraph::Worker {
  int threads;
  ov::CompiledModel model;
  ov::InferRequest request = model.create_infer_request();
  bool busy = false;
};

class CompiledGraph::Lease {
 public:
  /// Adds a worker while there are cores for it, and otherwise waits for one.
  Lease(const CompiledGraph& graph, int threads) : graph_(graph) {
    std::unique_lock lock(graph.mutex_);
    std::list<Worker>& workers = graph.workers_;
    const auto is_free = [&](const Worker& other) { return other.threads == threads && !other.busy; };
    const auto may_add = [&] {
      return (std::ranges::count(workers, threads, &Worker::threads) + 1) * threads <=
             std::max(threads, resolve_threads(0));
    };
    graph.freed_.wait(lock, [&] { return std::ranges::any_of(workers, is_free) || may_add(); });
    if (std::ranges::none_of(workers, is_free))
      workers.push_back({threads, imported(graph.compiled_, graph.precision_, threads)});
    worker = &*std::ranges::find_if(workers, is_free);
    worker->busy = true;
  }

  ~Lease() {
    const std::lock_guard lock(graph_.mutex_);
    worker->busy = false;
    graph_.freed_.notify_all();
  }

  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  Worker* worker;

 private:
  const CompiledGraph& graph_;
};

CompiledGraph::CompiledGraph(std::string name, LoadedGraph graph, Precision precision, int threads)
    : name_(std::move(name)), precision_(precision) {
  threads = resolve_threads(threads);
  calling_openvino("OpenVINO cannot compile " + name_, [&] {
    workers_.push_back({threads, compile_or_import(std::move(graph), precision, threads, compiled_)});
  });
}

CompiledGraph::~CompiledGraph() = default;

void CompiledGraph::prepare(int threads) const {
  threads = resolve_threads(threads);
  if (const std::lock_guard lock(mutex_); std::ranges::count(workers_, threads, &Worker::threads) > 0) return;
  calling_openvino("OpenVINO cannot compile " + name_, [&] { const Lease lease(*this, threads); });
}

void CompiledGraph::run(int threads, const std::vector<Shape>& inputs,
                        const std::function<void(size_t, std::span<float>)>& fill,
                        const std::function<void(const std::vector<Output>&)>& read) const {
  calling_openvino(concat(name_, " cannot run on an input of ", to_string(inputs.at(0))), [&] {
    const Lease lease(*this, resolve_threads(threads));
    ov::InferRequest& request = lease.worker->request;
    for (size_t index = 0; index < inputs.size(); ++index) {
      ov::Tensor input = request.get_input_tensor(index);
      input.set_shape({inputs[index].begin(), inputs[index].end()});
      fill(index, {input.data<float>(), input.get_size()});
    }
    request.infer();
    std::vector<Output> outputs;
    for (size_t index = 0; index < lease.worker->model.outputs().size(); ++index) {
      const ov::Tensor output = request.get_output_tensor(index);
      const ov::Shape shape = output.get_shape();
      outputs.push_back({{shape.begin(), shape.end()}, {output.data<const float>(), output.get_size()}});
    }
    read(outputs);
  });
}

}  // namespace offramp
