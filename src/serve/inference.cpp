#include "serve/inference.h"

#include <ATen/ops/cat.h>
#include <c10/core/GradMode.h>

#include "backends/native/nets/model_parts.h"
#include "base/parallel.h"
#include "serve/handover.h"

namespace offramp {
namespace {

constexpr const char* kOutputs[][2] = {
    {"class_id", "INT64"}, {"confidence", "FP32"}, {"label", "BYTES"}, {"logits", "FP32"}};

/// One request on its way through a batch.
class Request {
 public:
  Request(const EarlyExitModel& model, InferenceJob& job) : model_(model), job_(job) {}

  void read() {
    attempt([&] {
      const auto length = job_.request->headers.find(kJsonLengthHeader);
      message_ = WireMessage::parse(job_.request->body,
                                    length == job_.request->headers.end() ? "" : length->second, "inputs");
      const Json parameters = message_.fields.value("parameters", Json::object());
      if (const std::string ours = wire_fingerprint(model_); parameters.value("fingerprint", ours) != ours)
        return fail(409, "the client has other weights or exits than the server: their fingerprints differ");
      if (const double patience = parameters.value("timeout", 0.0) / 1e6;
          patience > 0 && job_.since_accepted.seconds() > patience)
        return fail(503, "the request's timeout passed while it waited");
      choose_outputs(parameters.value("binary_data_output", false));
      inputs = read_handover(model_, message_);
      logits.resize(inputs.size());
    });
  }

  /// Unless the request has failed. A failure of `step` becomes its answer.
  template <class Step>
  void attempt(const Step& step) {
    try {
      if (!has_failed_) step();
    } catch (const InputError& error) {
      fail(400, error.what());
    } catch (const Json::exception& error) {
      fail(400, concat("the request is malformed: ", error.what()));
    } catch (const std::exception& error) {
      const std::string message = error.what();
      fail(500, message.substr(0, message.find('\n')));
    }
  }

  void reply(const std::string& model_name) {
    attempt([&] { response_ = answer(model_name); });
    job_.reply(std::move(response_));
  }

  std::vector<ReceivedInput> inputs;
  std::vector<at::Tensor> logits;

 private:
  void fail(int status, const std::string& cause) {
    if (!has_failed_.exchange(true)) response_ = HttpResponse::error(status, cause);
  }

  void choose_outputs(bool binary) {
    for (const Json& output : message_.fields.value("outputs", Json::array())) {
      const std::string name = output.at("name");
      if (std::ranges::none_of(kOutputs, [&](const auto& known) { return name == known[0]; }))
        throw InputError("there is no output ", name, "; expected class_id, confidence, label or logits");
      if (output.value("/parameters/classification"_json_pointer, 0) != 0)
        throw InputError("the classification extension is not supported; ask for the output label");
      binary_outputs_[name] = output.value("/parameters/binary_data"_json_pointer, binary);
    }
    if (!binary_outputs_.empty()) return;
    for (const auto& output : kOutputs) binary_outputs_[output[0]] = binary;
  }

  HttpResponse answer(const std::string& model_name) const {
    const at::Tensor all_logits = at::cat(logits);
    const auto [confidences, class_ids] = all_logits.softmax(1).max(1);
    if (confidences.isnan().any().item<bool>()) throw InputError("the input gave NaN logits");
    std::map<std::string, WireTensor> outputs{
        {"class_id", {class_ids}}, {"confidence", {confidences}}, {"logits", {all_logits}}};
    for (const int64_t id : std::span(class_ids.const_data_ptr<int64_t>(), logits.size()))
      outputs["label"].strings.push_back(model_.labels()[id]);
    WireMessage reply{{{"model_name", model_name}, {"model_version", "1"}}};
    if (message_.fields.contains("id")) reply.fields["id"] = message_.fields["id"].get<std::string>();
    for (const auto& [name, binary] : binary_outputs_) (reply.tensors[name] = outputs[name]).binary = binary;
    auto [bytes, json_length] = reply.write("outputs");
    if (bytes.size() == json_length) return {200, std::move(bytes)};
    return {200,
            std::move(bytes),
            "application/octet-stream",
            {{"Inference-Header-Content-Length", std::to_string(json_length)}}};
  }

  const EarlyExitModel& model_;
  InferenceJob& job_;
  WireMessage message_;
  std::map<std::string, bool> binary_outputs_;
  HttpResponse response_;
  std::atomic<bool> has_failed_ = false;
};

struct Item {
  Request* request;
  size_t row;
  at::Tensor maps{};

  int stage() const { return request->inputs[row].stage; }
};

/// `maps` are the outputs of `stage`, or inputs if that is -1.
at::Tensor run_rest(const ModelParts& model, int stage, const at::Tensor& maps) {
  const c10::NoGradGuard no_gradients;
  const ClassifierExit& last = model.exits().back();
  ClassifierPass pass(*model.network.backbone, [&](int /*size*/) { return maps; }, &model.tapped_stages);
  if (stage >= 0) pass.resume(last.site.size, stage, model.backend.place(maps));
  return pass.logits(last);
}

/// On a GPU, the items that resume after one stage run together.
void run_together(const ModelParts& model, std::span<Item> items) {
  std::map<int, std::vector<Item*>> by_stage;
  for (Item& item : items) {
    if (item.maps.defined()) by_stage[item.stage()].push_back(&item);
  }
  for (const auto& [stage, group] : by_stage) {
    std::vector<at::Tensor> maps;
    for (const Item* item : group) maps.push_back(item->maps);
    at::Tensor logits;
    for (int64_t row = 0; row < std::ssize(group); ++row) {
      group[row]->request->attempt([&, from = stage, &item = *group[row]] {
        if (!logits.defined()) logits = run_rest(model, from, at::cat(maps));
        item.request->logits[item.row] = logits.narrow(0, row, 1);
      });
    }
  }
}

}  // namespace

std::string describe_model(const EarlyExitModel& model, const std::string& name) {
  Json outputs;
  for (const auto& [output, datatype] : kOutputs) {
    outputs.push_back({{"name", output}, {"datatype", datatype}, {"shape", Json::array({-1})}});
  }
  outputs.back()["shape"].push_back(model.labels().size());
  return dump_json(Json{{"name", name},
                        {"versions", Json::array({"1"})},
                        {"platform", "offramp"},
                        {"inputs", describe_inputs(model)},
                        {"outputs", outputs},
                        {"parameters", {{"fingerprint", wire_fingerprint(model)}}}});
}

int64_t run_inference(const EarlyExitModel& model, const std::string& name, std::span<InferenceJob> jobs) {
  constexpr size_t kLargestGpuBatch = 64;
  std::vector<std::unique_ptr<Request>> requests;
  for (InferenceJob& job : jobs) requests.push_back(std::make_unique<Request>(model, job));
  parallel_tasks(std::ssize(requests), [&](int64_t index) { requests[index]->read(); });
  std::vector<Item> items;
  for (const auto& request : requests) {
    for (size_t row = 0; row < request->inputs.size(); ++row) items.push_back({request.get(), row});
  }
  const bool together = model.device() == Device::cuda;
  for (size_t first = 0; first < items.size(); first += kLargestGpuBatch) {
    const std::span batch = std::span(items).subspan(first, std::min(kLargestGpuBatch, items.size() - first));
    parallel_tasks(std::ssize(batch), [&](int64_t index) {
      Item& item = batch[index];
      item.request->attempt([&] {
        item.maps = item.request->inputs[item.row].decode();
        if (!together)
          item.request->logits[item.row] =
              run_rest(parts_of(model), item.stage(), std::exchange(item.maps, {}));
      });
    });
    run_together(parts_of(model), batch);
    for (Item& item : batch) item.maps.reset();
  }
  parallel_tasks(std::ssize(requests), [&](int64_t index) { requests[index]->reply(name); });
  return std::ssize(items);
}

}  // namespace offramp
