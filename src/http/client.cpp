#include "http/client.h"

#include "offramp/error.h"

#if OFFRAMP_WITH_DOWNLOADS
#include <curl/curl.h>

#include <algorithm>
#include <list>
#include <mutex>
#include <thread>

#include "base/stopwatch.h"

namespace offramp {
namespace {

struct Transfer {
  HttpCall call;
  HttpClient::Receive receive;
  Stopwatch clock{};
  std::string body{};
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl{curl_easy_init(), curl_easy_cleanup};
};

size_t append(char* data, size_t /*one*/, size_t bytes, void* context) {
  constexpr size_t kLargestBody = size_t{1} << 20;
  std::string& body = *static_cast<std::string*>(context);
  return body.append(data, bytes).size() <= kLargestBody ? bytes : 0;
}

HttpOutcome outcome_of(Transfer& transfer, CURLcode code) {
  using Failure = HttpOutcome::Failure;
  long status = 0;
  curl_easy_getinfo(transfer.curl.get(), CURLINFO_RESPONSE_CODE, &status);
  const Failure failure = code == CURLE_OK                   ? Failure::none
                          : code == CURLE_OPERATION_TIMEDOUT ? Failure::timeout
                          : code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE
                              ? Failure::untrusted
                              : Failure::unreachable;
  return {failure, static_cast<int>(status),
          code == CURLE_OK ? std::move(transfer.body) : curl_easy_strerror(code), transfer.clock.seconds()};
}

}  // namespace

class HttpClient::State {
 public:
  State(std::filesystem::path certificate, std::function<void()> tick)
      : certificate_(std::move(certificate)), tick_(std::move(tick)) {
    curl_multi_setopt(multi_.get(), CURLMOPT_MAXCONNECTS, 64L);
    thread_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
  }

  void start(HttpCall call, Receive receive) {
    const std::lock_guard lock(mutex_);
    waiting_.push_back({std::move(call), std::move(receive)});
    curl_multi_wakeup(multi_.get());
  }

 private:
  void work(const std::stop_token& stop) {
    const std::stop_callback wake(stop, [&] { curl_multi_wakeup(multi_.get()); });
    while (!stop.stop_requested()) {
      tick_();
      {
        const std::lock_guard lock(mutex_);
        for (Transfer& transfer : waiting_) begin(transfer);
        running_.splice(running_.end(), waiting_);
      }
      int count = 0;
      curl_multi_perform(multi_.get(), &count);
      while (const CURLMsg* message = curl_multi_info_read(multi_.get(), &count)) {
        const auto ended =
            std::ranges::find(running_, message->easy_handle, [](const Transfer& t) { return t.curl.get(); });
        ended->receive(outcome_of(*ended, message->data.result));
        curl_multi_remove_handle(multi_.get(), ended->curl.get());
        running_.erase(ended);
      }
      curl_multi_poll(multi_.get(), nullptr, 0, 50, nullptr);
    }
    for (const Transfer& transfer : running_) curl_multi_remove_handle(multi_.get(), transfer.curl.get());
  }

  void begin(Transfer& transfer) {
    CURL* const curl = transfer.curl.get();
    const HttpCall& call = transfer.call;
    transfer.headers.reset(curl_slist_append(nullptr, "Expect:"));  // It would cost a round trip.
    for (const std::string& header : call.headers) curl_slist_append(transfer.headers.get(), header.c_str());
    curl_easy_setopt(curl, CURLOPT_URL, call.url.c_str());
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, transfer.headers.get());
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, static_cast<long>(call.seconds * 1000) + 1);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer.body);
    if (!certificate_.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, certificate_.c_str());
    if (!call.body.empty()) {
      curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(call.body.size()));
      curl_easy_setopt(curl, CURLOPT_POSTFIELDS, call.body.data());
    }
    curl_multi_add_handle(multi_.get(), curl);
  }

  std::filesystem::path certificate_;
  std::function<void()> tick_;
  [[maybe_unused]] CURLcode ready_ = curl_global_init(CURL_GLOBAL_DEFAULT);
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi_{curl_multi_init(), curl_multi_cleanup};
  std::mutex mutex_;
  std::list<Transfer> waiting_, running_;
  std::jthread thread_;
};

HttpClient::HttpClient(std::filesystem::path certificate, std::function<void()> tick)
    : state_(std::make_unique<State>(std::move(certificate), std::move(tick))) {}

void HttpClient::start(HttpCall call, Receive receive) { state_->start(std::move(call), std::move(receive)); }

#else

namespace offramp {

class HttpClient::State {};

HttpClient::HttpClient(std::filesystem::path /*certificate*/, std::function<void()> /*tick*/) {
  throw InputError("this Offramp was built without OFFRAMP_DOWNLOADS, which a client needs too");
}

void HttpClient::start(HttpCall /*call*/, Receive /*receive*/) {}

#endif

HttpClient::~HttpClient() = default;

}  // namespace offramp
