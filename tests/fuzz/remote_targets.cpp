// What a server and a client hear from each other. Both ends are in this process, on loopback.

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <mutex>

#include "offramp/remote.h"
#include "scratch_folder.h"
#include "serve/inference.h"
#include "targets.h"
#include "tiny_models.h"

namespace offramp::fuzz {
namespace {

const EarlyExitModel& model() {
  static const ScratchFolder folder;
  static const EarlyExitModel classifier = tiny::make_model(folder.path(), tiny::Kind::classifier);
  return classifier;
}

std::pair<std::string, std::string> split_first_line(const std::string& input) {
  const size_t end = input.find('\n');
  return {input.substr(0, end), end == std::string::npos ? "" : input.substr(end + 1)};
}

Seeds requests() {
  const auto binary = [](const char* name, const char* type, const Json& shape, size_t bytes) {
    return Json{
        {"name", name}, {"datatype", type}, {"shape", shape}, {"parameters", {{"binary_data_size", bytes}}}};
  };
  const auto request = [](const Json& inputs, const std::string& data,
                          const Json& parameters = Json::object()) {
    return Json{{"inputs", inputs}, {"parameters", parameters}}.dump() + "\n" + data;
  };
  constexpr int kSide = tiny::kSize, kValues = 3 * kSide * kSide;
  const std::string jpeg = static_cast<char>(tiny::jpeg().size()) + std::string(3, '\0') + tiny::jpeg();
  const std::string plain =
      R"({"id":"1","inputs":[{"name":"pixels","datatype":"UINT8","shape":[1,1,2,3],"data":[1,2,3,4,5,6]}],)"
      R"("outputs":[{"name":"label","parameters":{"binary_data":true,"classification":0}},{"name":"logits"}]})";
  Json resumed = Json::parse(describe_model(model(), "tiny"))["parameters"];
  resumed.update({{"stage", 2}, {"timeout", 1e9}, {"binary_data_output", true}});
  return {plain, request(Json::array({binary("jpeg", "BYTES", {1}, jpeg.size())}), jpeg),
          request(Json::array({binary("crop", "UINT8", {1, kSide, kSide, 3}, kValues)}),
                  std::string(kValues, 'x')),
          request(Json::array({binary("normalised", "FP32", {1, 3, kSide, kSide}, 4 * kValues)}),
                  std::string(4 * kValues, '?')),
          request({binary("features", "UINT8", {1, 2, 2, 16}, 64), binary("ranges", "FP32", {1, 2, 16}, 128)},
                  std::string(64 + 128, '<'), resumed)};
}

/// A line end divides the JSON from the binary data.
void infer(const std::string& input) {
  const auto [json, binary] = split_first_line(input);
  const HttpRequest request{
      "POST", "", {{"inference-header-content-length", concat(json.size())}}, json + binary};
  HttpResponse response{0};
  InferenceJob job{&request, [&](HttpResponse given) { response = std::move(given); }};
  run_inference(model(), "tiny", {&job, 1});
  if (response.status == 200) return;
  require(response.status == 400 || response.status == 409 || response.status == 503,
          ("the request gets the blame, unlike in " + response.body).c_str());
  throw InputError(response.body);
}

Seeds conversations() {
  const std::string body = requests()[0];
  const std::string post = "POST /v2/models/offramp/versions/1/infer HTTP/1.1\r\nAuthorization: Bearer t\r\n";
  return {"GET /v2/health/ready HTTP/1.1\r\n\r\nHEAD /metrics?a HTTP/1.0\r\nAuthorization: Bearer t\r\n\r\n",
          concat(post, "Inference-Header-Content-Length: ", body.size(), "\r\nContent-Length: ", body.size(),
                 "\r\n\r\n", body),
          concat(post, "Expect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n", std::hex, body.size(),
                 "\r\n", body, "\r\n0\r\n\r\n")};
}

/// The input is all that one connection sends.
void converse(const std::string& input) {
  static const Server server(model(), {.port = 0, .token = "t", .threads = 1});
  const sockaddr_in address{.sin_family = AF_INET,
                            .sin_port = htons(std::stoi(server.url().substr(server.url().rfind(':') + 1))),
                            .sin_addr = {htonl(INADDR_LOOPBACK)},
                            .sin_zero = {}};
  const int line = socket(AF_INET, SOCK_STREAM, 0);
  require(::connect(line, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0,
          "the server listens");
  send(line, input.data(), input.size(), MSG_NOSIGNAL);
  shutdown(line, SHUT_WR);
  std::string replies;
  std::array<char, 4096> piece{};
  for (ssize_t size = 0; (size = recv(line, piece.data(), piece.size(), 0)) != 0;) {
    if (size < 0 && errno != EINTR) break;  // libFuzzer's timer interrupts it.
    if (size > 0) replies.append(piece.data(), size);
  }
  close(line);
  require(replies.empty() || replies.starts_with("HTTP/1.1 "), "the server speaks HTTP");
  require(!replies.starts_with("HTTP/1.1 500"), "the request gets the blame");
  if (replies.find("HTTP/1.1 200") == std::string::npos) throw InputError("the server said: ", replies);
}

Seeds replies() {
  const std::string answer = R"({"outputs":[{"name":"class_id","datatype":"INT64","shape":[1],"data":[2]},)"
                             R"({"name":"confidence","datatype":"FP32","shape":[1],"data":[0.5]}]})";
  return {"POST 200\n" + answer, "POST 404\n{\"error\":\"no\"}",
          "GET 200\n" + describe_model(model(), "tiny")};
}

/// The input is a method and a status, and then the body with which a server answers that method.
void hear_reply(const std::string& input) {
  static std::mutex mutex;
  static std::string script;
  static const std::string description = describe_model(model(), "tiny");
  static const HttpServer server({"127.0.0.1"}, [](const HttpRequest& request, const HttpReply& reply) {
    const std::lock_guard lock(mutex);
    const auto [head, body] = split_first_line(script);
    std::istringstream words(head);
    std::string method;
    int status = 0;
    words >> method >> status;
    reply(method == request.method ? HttpResponse{std::clamp(status, 200, 599), body}
                                   : HttpResponse{200, description});
  });
  {
    const std::lock_guard lock(mutex);
    script = input;
  }
  Classifier classifier(
      model(),
      {.exits = false, .server = connect(server.url(), {.deadline = 5, .warn = [](const std::string&) {}})});
  const uint8_t grey = 0;
  const Classification result = classifier(FrameView::packed(&grey, {1, 1}, PixelFormat::grey));
  require(result.class_id >= 0 && result.class_id < tiny::kClasses && result.confidence >= 0 &&
              result.confidence <= 1,
          "one side or the other answers");
}

}  // namespace

std::vector<Target> remote_targets() {
  std::vector<Target> targets{{"inference_request", requests, infer}};
  if (OFFRAMP_WITH_DOWNLOADS) {
    targets.push_back({"http_request", conversations, converse, 100});
    targets.push_back({"server_reply", replies, hear_reply, 30});
  }
  return targets;
}

}  // namespace offramp::fuzz
