#include <algorithm>
#include <future>

#include "base/stopwatch.h"
#include "base/text.h"
#include "http/client.h"
#include "offramp/remote.h"
#include "serve/handover.h"

namespace offramp {
namespace {

using Failure = HttpOutcome::Failure;

/// While no answers come, the server is asked this often whether it is there, and how far away.
constexpr double kProbeSeconds = 0.25;

std::string cause_of(const HttpOutcome& outcome) {
  if (outcome.failure != Failure::none) return outcome.text;
  const Json body = Json::parse(outcome.text.substr(0, 1000), nullptr, false);
  return body.contains("error") && body["error"].is_string() ? body["error"].get<std::string>()
                                                             : concat("status ", outcome.status);
}

class Client : public RemoteTail {
 public:
  Client(std::string url, ConnectOptions options) : url_(std::move(url)), options_(std::move(options)) {
    checked("the deadline", options_.deadline, 0.001, 3600);
    check_token(options_.token);
    if (!url_.starts_with("http://") && !url_.starts_with("https://"))
      throw InputError("the server ", without_password(url_), " must begin with http:// or https://");
    while (url_.ends_with('/')) url_.pop_back();
  }

  ~Client() override {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }

  void attach(const Model& model) override {
    if (model_) throw InputError("this connection already belongs to a classifier");
    model_ = model;
    fingerprint_ = wire_fingerprint(model);
    http_.emplace(options_.certificate, [this] { probe_if_due(); });
    const auto first = std::make_shared<std::promise<HttpOutcome>>();
    http_->start(call("", {}, std::max(options_.deadline, 1.0)),
                 [first](const HttpOutcome& outcome) { first->set_value(outcome); });
    const HttpOutcome outcome = first->get_future().get();
    if (outcome.failure == Failure::untrusted || (outcome.status >= 400 && outcome.status < 500))
      throw InputError("cannot use the server ", without_password(url_), ": ", cause_of(outcome));
    if (outcome.status == 200 && !has_our_model(outcome)) {
      throw ModelError("the server ", without_password(url_), " has other weights or exits than ",
                       model.name(), ": their fingerprints differ");
    }
    take_probe(outcome);
    report();
  }

  void ask(const Handover& input, std::function<void(RemotePrediction)> receive) override {
    if (const std::lock_guard lock(mutex_); !absence_.empty()) return receive({.failure = absence_});
    WireMessage request = write_handover(model_.value(), input);
    request.fields["parameters"]["timeout"] = static_cast<int64_t>(options_.deadline * 1e6);
    request.fields["outputs"] = {{{"name", "class_id"}}, {{"name", "confidence"}}};
    http_.value().start(
        call("/infer", request.write("inputs"), options_.deadline),
        [this, receive = std::move(receive)](const HttpOutcome& outcome) { receive(take_answer(outcome)); });
  }

  double deadline() const override { return options_.deadline; }

  std::optional<double> delay() const override {
    const std::lock_guard lock(mutex_);
    return absence_.empty() ? std::optional(delay_) : std::nullopt;
  }

  void report() override {
    std::unique_lock lock(mutex_);
    if (absence_.empty() == reported_present_) return;
    reported_present_ = absence_.empty();
    const std::string message =
        concat("the server ", without_password(url_),
               reported_present_ ? " is back" : " cannot be used, so this device answers: " + cause_);
    lock.unlock();
    options_.warn(message);
  }

 private:
  HttpCall call(const char* action, WireMessage::Body body, double seconds) const {
    HttpCall request{concat(url_, "/v2/models/offramp", action), {}, std::move(body.bytes), seconds};
    if (!options_.token.empty()) request.headers.push_back("Authorization: Bearer " + options_.token);
    if (request.body.empty()) return request;
    request.headers.push_back(concat(kJsonLengthHeader, ": ", body.json_length));
    request.headers.emplace_back("Content-Type: application/octet-stream");
    return request;
  }

  bool has_our_model(const HttpOutcome& metadata) const try {
    return parse_json(metadata.text, "").value("/parameters/fingerprint"_json_pointer, "") == fingerprint_;
  } catch (const std::exception&) {
    return false;
  }

  void probe_if_due() {
    const std::lock_guard lock(mutex_);
    if (closing_ || probing_ || since_news_.seconds() < kProbeSeconds) return;
    probing_ = true;
    http_.value().start(call("", {}, options_.deadline),
                        [this](const HttpOutcome& outcome) { take_probe(outcome); });
  }

  void take_probe(const HttpOutcome& outcome) {
    const bool ours = outcome.status == 200 && has_our_model(outcome);
    const std::lock_guard lock(mutex_);
    probing_ = false;
    if (outcome.failure == Failure::none && ours) {
      absence_.clear();
      note_delay(outcome.seconds);
    } else {
      note_absence(outcome);
    }
  }

  RemotePrediction take_answer(const HttpOutcome& outcome) {
    const std::lock_guard lock(mutex_);
    // These say nothing against the next request.
    if (outcome.status == 503) return {.failure = "busy"};
    if (outcome.status == 400 || outcome.status == 413) return {.failure = "refused"};
    if (outcome.failure != Failure::none || outcome.status != 200) {
      note_absence(outcome);
      return {.failure = outcome.failure == Failure::timeout ? "deadline" : absence_};
    }
    try {
      const WireMessage reply = WireMessage::parse(outcome.text, "", "outputs");
      const auto last_class = std::ssize(model_.value().labels()) - 1;
      const Prediction answer{
          static_cast<int>(checked<int64_t>("the class", reply.tensors.at("class_id").numbers.item<int64_t>(),
                                            0, last_class)),
          checked("the confidence", reply.tensors.at("confidence").numbers.item<double>(), 0, 1)};
      note_delay(outcome.seconds);
      return {answer};
    } catch (const std::exception&) {
      return {.failure = "refused"};
    }
  }

  void note_delay(double seconds) {
    // The older the estimate, the more a measurement counts: two probes must show that a link has recovered.
    delay_ += (seconds - delay_) * std::clamp(since_news_.seconds() / kProbeSeconds, 0.3, 0.8);
    since_news_ = {};
  }

  void note_absence(const HttpOutcome& outcome) {
    const bool answered = outcome.failure == Failure::none && outcome.status < 500;
    absence_ = answered ? "refused" : "unreachable";
    cause_ = answered && outcome.status == 200 ? "it has other weights" : cause_of(outcome);
    since_news_ = {};
  }

  std::string url_;
  ConnectOptions options_;
  std::optional<EarlyExitModel> model_;
  std::string fingerprint_;

  mutable std::mutex mutex_;
  std::string absence_, cause_;  // Empty while the server is there.
  double delay_ = 0;
  Stopwatch since_news_;
  bool probing_ = true;  // `attach` makes the first probe.
  bool reported_present_ = true, closing_ = false;
  std::optional<HttpClient> http_;  // Last, so that its thread stops before the rest goes.
};

}  // namespace

std::shared_ptr<RemoteTail> connect(const std::string& url, const ConnectOptions& options) {
  return std::make_shared<Client>(url, options);
}

}  // namespace offramp
