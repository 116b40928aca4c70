#include <condition_variable>
#include <deque>
#include <regex>
#include <thread>

#include "backends/native/ops/torch_threads.h"
#include "base/json.h"
#include "base/text.h"
#include "http/metrics.h"
#include "offramp/remote.h"
#include "serve/inference.h"

namespace offramp {
namespace {

/// The last part of a model's name or path, in letters that a URL need not escape.
std::string served_name(const std::string& model) {
  const std::filesystem::path path = std::filesystem::weakly_canonical(model);
  return std::regex_replace(path.filename().string(), std::regex("[^A-Za-z0-9._-]"), "_");
}

bool take_prefix(std::string_view& path, std::string_view prefix) {
  const bool found = path.starts_with(prefix) && (path.size() == prefix.size() || path[prefix.size()] == '/');
  if (found) path.remove_prefix(prefix.size());
  return found;
}

}  // namespace

class Server::State {
 public:
  State(EarlyExitModel model, const ServeOptions& options)
      : model_(std::move(model)),
        name_(served_name(model_.name())),
        metadata_(describe_model(model_, name_)),
        longest_queue_(checked("the queue's length", options.queue, 1, 100000)),
        threads_(torch_threads(options.threads)),
        http_({options.host, options.port, options.token, "/v2/health/", options.certificate, options.key},
              [this](const HttpRequest& request, HttpReply reply) { route(request, std::move(reply)); }),
        worker_([this](const std::stop_token& stop) { work(stop); }) {}

  std::string url() const { return http_.url(); }
  const std::string& name() const { return name_; }

 private:
  void route(const HttpRequest& request, HttpReply reply) {
    std::string_view path = request.path;
    const bool reads = request.method == "GET" || request.method == "HEAD";
    if (reads && path == "/metrics") return reply(Metrics::response(metrics()));
    if (reads && path == "/v2/health/live") return reply({200, R"({"live":true})"});
    if (reads && path == "/v2/health/ready") return reply(readiness());
    if (reads && path == "/v2")
      return reply({200, dump_json(Json{{"name", "offramp"},
                                        {"version", version()},
                                        {"extensions", Json::array({"binary_tensor_data"})}})});
    if (take_prefix(path, "/v2/models")) {
      if (!take_prefix(path, "/" + name_) && !take_prefix(path, "/offramp"))
        return reply(HttpResponse::error(404, "this server's only model is " + name_));
      take_prefix(path, "/versions/1");
      if (reads && path.empty()) return reply({200, metadata_});
      if (reads && path == "/ready") return reply(readiness());
      if (request.method == "POST" && path == "/infer") return enqueue(request, std::move(reply));
    }
    reply(HttpResponse::error(404, concat("there is no ", request.method, " ", request.path)));
  }

  HttpResponse readiness() const {
    const std::lock_guard lock(mutex_);
    const bool ready = !stopped_ && queue_.size() < longest_queue_;
    return {ready ? 200 : 503, dump_json(Json{{"name", name_}, {"ready", ready}})};
  }

  void enqueue(const HttpRequest& request, HttpReply reply) {
    HttpReply counted = [this, reply = std::move(reply)](HttpResponse response) {
      const std::lock_guard lock(counts_mutex_);
      ++statuses_[response.status];
      reply(std::move(response));
    };
    const std::lock_guard lock(mutex_);
    if (stopped_ || queue_.size() >= longest_queue_)
      return counted(HttpResponse::error(503, "the server's queue is full"));
    queue_.push_back({&request, std::move(counted)});
    filled_.notify_one();
  }

  // A batch is whatever has come while the one before ran, so an idle server adds no wait.
  void work(const std::stop_token& stop) {
    const ThreadScope scope(torch_threads(threads_));
    const size_t largest_batch = model_.device() == Device::cuda ? 64 : 8 * threads_;
    while (true) {
      std::vector<InferenceJob> jobs;
      {
        std::unique_lock lock(mutex_);
        filled_.wait(lock, stop, [&] { return !queue_.empty(); });
        stopped_ = stop.stop_requested();
        if (queue_.empty()) return;
        for (; !queue_.empty() && jobs.size() < largest_batch; queue_.pop_front())
          jobs.push_back(std::move(queue_.front()));
      }
      const Stopwatch clock;
      const int64_t inputs = run_inference(model_, name_, jobs);
      const std::lock_guard lock(counts_mutex_);
      inputs_ += static_cast<double>(inputs);
      batches_ += 1;
      busy_seconds_ += clock.seconds();
    }
  }

  std::string metrics() const {
    const std::scoped_lock lock(mutex_, counts_mutex_);
    Metrics page;
    for (const auto& [status, count] : statuses_)
      page.add("requests_total", "Requests for inference, by their answer's status.", count,
               {{"status", std::to_string(status)}});
    page.add("inputs_total", "Inputs that were run.", inputs_);
    page.add("batches_total", "Batches that were run.", batches_);
    page.add("busy_seconds_total", "Time spent on batches.", busy_seconds_);
    page.add("queued_requests", "Requests that are waiting.", static_cast<double>(queue_.size()));
    return page.text();
  }

  EarlyExitModel model_;
  std::string name_, metadata_;
  size_t longest_queue_;
  int threads_;

  mutable std::mutex mutex_, counts_mutex_;
  std::condition_variable_any filled_;
  std::deque<InferenceJob> queue_;
  bool stopped_ = false;
  std::map<int, double> statuses_;
  double inputs_ = 0, batches_ = 0, busy_seconds_ = 0;

  HttpServer http_;
  std::jthread worker_;  // It ends first, once it has replied to all that waited.
};

Server::Server(const EarlyExitModel& model, const ServeOptions& options)
    : state_(std::make_unique<State>(model, options)) {}
Server::~Server() = default;

std::string Server::url() const { return state_->url(); }
const std::string& Server::model_name() const { return state_->name(); }

}  // namespace offramp
