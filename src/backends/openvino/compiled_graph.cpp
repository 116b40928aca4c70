#include "backends/openvino/compiled_graph.h"

#include <openvino/core/preprocess/pre_post_process.hpp>
#include <sstream>

#include "backends/openvino/compiled_cache.h"
#include "backends/openvino/free_size.h"
#include "backends/openvino/runtime.h"
#include "base/hash.h"
#include "base/text.h"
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

std::string cache_key(const std::string& identity, const std::vector<Shape>& shapes, Precision precision) {
  const ov::Core& core = openvino_core();
  Hash key;
  key.add(concat(identity, to_string(precision), version(), ov::get_openvino_version().buildNumber,
                 core.get_property(kDevice, ov::device::full_name),
                 join(core.get_property(kDevice, ov::device::capabilities))));
  for (const Shape& shape : shapes) key.add(to_string(shape));
  return key.hex();
}

std::shared_ptr<ov::Model> reshaped(const ov::Model& model, const std::vector<Shape>& shapes) {
  std::shared_ptr<ov::Model> copy = model.clone();
  std::map<size_t, ov::PartialShape> by_index;
  for (size_t index = 0; index < shapes.size(); ++index) by_index[index] = shapes[index];
  if (!shapes.empty()) copy->reshape(by_index);
  return copy;
}

}  // namespace

struct CompiledGraph::Variant {
  std::vector<Shape> shapes;  ///< Empty for those of the file.
  std::string compiled{};     ///< Empty until a worker needs it.
};

/// OpenVINO fixes the number of threads when it compiles, and runs one input at a time on them.
struct CompiledGraph::Worker {
  Variant* variant;
  int threads;
  bool busy = false;
  ov::CompiledModel model{};
  ov::InferRequest request{};
};

class CompiledGraph::Lease {
 public:
  /// Adds a worker while there are cores for it, and otherwise waits for one.
  Lease(const CompiledGraph& graph, const std::vector<Shape>& inputs, bool recurs, int threads)
      : graph_(graph) {
    std::unique_lock lock(graph.mutex_);
    Variant* const variant = &graph.variant_for(inputs, recurs);
    std::list<Worker>& workers = graph.workers_;
    const auto fits = [&](const Worker& other) {
      return other.variant == variant && other.threads == threads;
    };
    const auto is_free = [&](const Worker& other) { return fits(other) && !other.busy; };
    const int most = std::max(1, resolve_threads(0) / threads);
    graph.freed_.wait(lock, [&] {
      return std::ranges::any_of(workers, is_free) || std::ranges::count_if(workers, fits) < most;
    });
    if (std::ranges::none_of(workers, is_free)) workers.push_back({variant, threads});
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

CompiledGraph::CompiledGraph(std::string name, LoadedGraph graph, Precision precision)
    : name_(std::move(name)),
      identity_(graph.identity),
      precision_(precision),
      is_dynamic_(std::ranges::any_of(
          graph.graph.inputs,
          [](const Graph::Port& input) { return std::ranges::count(input.shape, kDynamic) > 0; })),
      model_(std::move(graph.model)),
      files_(std::move(graph.files)),
      picture_shape_(graph.graph.inputs.at(0).shape),
      variants_(is_dynamic_ ? 1 : 2) {
  if (precision != Precision::bf16) return;
  const std::vector<std::string> abilities = openvino_core().get_property(kDevice, ov::device::capabilities);
  if (std::ranges::count(abilities, ov::device::capability::BF16) == 0)
    throw ModelError("this CPU has no bf16 that OpenVINO can use");
}

CompiledGraph::~CompiledGraph() = default;

bool CompiledGraph::takes_other_sizes() const {
  std::call_once(rewriting_, [&] {
    // From the file again, since most runs never come here and the graph takes memory.
    try {
      if (const LoadedGraph again = read_graph(files_); again.identity == identity_)
        rewritten_ = with_free_size(*again.model);
    } catch (const Error&) {
      rewritten_ = nullptr;  // The file has gone, and whole frames still run.
    }
  });
  return rewritten_ != nullptr;
}

CompiledGraph::Variant& CompiledGraph::variant_for(const std::vector<Shape>& inputs, bool recurs) const {
  // A camera's shape repays compiling, and those of a folder of photos do not. Each variant takes memory.
  constexpr int kUsesThatRepay = 100;
  constexpr size_t kMostVariants = 3, kMostCounted = 64;
  if (!is_dynamic_) return inputs[0] == picture_shape_ ? variants_.front() : variants_.back();
  if (const auto known = std::ranges::find(variants_, inputs, &Variant::shapes); known != variants_.end())
    return *known;
  if (!recurs || variants_.size() > kMostVariants) return variants_.front();
  if (uses_.size() > kMostCounted) uses_.clear();
  return variants_.size() == 1 || ++uses_[inputs] == kUsesThatRepay ? variants_.emplace_back(inputs)
                                                                    : variants_.front();
}

void CompiledGraph::build(Worker& worker) const {
  Variant& variant = *worker.variant;
  if (const std::lock_guard lock(compiling_); variant.compiled.empty()) {
    const bool is_rewritten = !is_dynamic_ && &variant == &variants_.back();
    const std::string key =
        cache_key(identity_ + (is_rewritten ? " rewritten" : ""), variant.shapes, precision_);
    variant.compiled = read_compiled(key);
    if (variant.compiled.empty()) {
      worker.model = openvino_core().compile_model(
          with_f32_ports(reshaped(is_rewritten ? *rewritten_ : *model_, variant.shapes)), kDevice,
          properties(precision_, worker.threads));
      variant.compiled = exported(worker.model);
      keep_compiled(key, variant.compiled);
    }
    if (!is_dynamic_ && !is_rewritten) model_.reset();
  }
  if (!worker.model) worker.model = imported(variant.compiled, precision_, worker.threads);
  worker.request = worker.model.create_infer_request();
}

void CompiledGraph::run(int threads, const std::vector<Shape>& inputs, bool recurs,
                        const std::function<void(size_t, std::span<float>)>& fill,
                        const std::function<void(const std::vector<Output>&)>& read) const {
  calling_openvino(concat(name_, " cannot run on an input of ", to_string(inputs.at(0))), [&] {
    const Lease lease(*this, inputs, recurs, resolve_threads(threads));
    if (!lease.worker->request) build(*lease.worker);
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
      const ov::Shape& shape = output.get_shape();
      outputs.push_back({{shape.begin(), shape.end()}, {output.data<const float>(), output.get_size()}});
    }
    read(outputs);
  });
}

}  // namespace offramp
