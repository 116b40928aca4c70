#include "http/server.h"

#include "base/json.h"
#include "base/text.h"

namespace offramp {

HttpResponse HttpResponse::error(int status, const std::string& message) {
  constexpr size_t kLongestMessage = 400;  // It may quote the request.
  return {status, dump_json(Json{{"error", message.substr(0, kLongestMessage)}})};
}

}  // namespace offramp

#if OFFRAMP_WITH_DOWNLOADS
#include <openssl/crypto.h>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <list>
#include <thread>

#include "base/stopwatch.h"

namespace offramp {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr size_t kMostConnections = 512;
constexpr size_t kLargestHeader = size_t{16} << 10;
// Each connection may hold this much of a body. Larger ones share a budget, which the small never wait for.
constexpr size_t kFreeBody = size_t{256} << 10;
constexpr size_t kBodyBudget = size_t{128} << 20;
constexpr double kStallSeconds = 5;
constexpr double kIdleSeconds = 120;
constexpr double kSlowestBytesPerSecond = 16e3;

class Connection;

/// What the connections share. Only the server's thread touches it.
struct Shared {
  HttpOptions options;
  HttpServer::Handler handler;
  asio::ssl::context tls{asio::ssl::context::tls_server};
  std::list<Connection*> connections{};  // The one that has waited longest for its client comes first.
  size_t budget_used = 0;
  bool closing = false;

  bool uses_tls() const { return !options.certificate.empty(); }
};

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(tcp::socket socket, Shared& shared)
      : shared_(shared),
        socket_(std::move(socket)),
        timer_(socket_.get_executor()),
        place_(shared.connections.insert(shared.connections.end(), this)) {}
  ~Connection() {
    shared_.budget_used -= charged_;
    shared_.connections.erase(place_);
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  void start() {
    error_code ignored;
    socket_.set_option(tcp::no_delay(true), ignored);
    if (!shared_.uses_tls()) return await_request(kStallSeconds);
    close_after(kStallSeconds);
    tls_.emplace(socket_, shared_.tls)
        .async_handshake(asio::ssl::stream_base::server, [self = shared_from_this()](error_code error) {
          error ? self->close() : self->await_request(kStallSeconds);
        });
  }

  void close() {
    error_code ignored;
    socket_.close(ignored);
    timer_.cancel();
  }

  bool is_waiting_for_client() const { return socket_.is_open() && !answering_; }

 private:
  using Step = void (Connection::*)();
  using Done = std::function<void(error_code, size_t)>;

  /// One type of handler keeps the library's templates few.
  Done then(Step next, bool received) {
    return [self = shared_from_this(), next, received](error_code error, size_t bytes) {
      if (error) return self->close();
      received ? self->input_.commit(bytes) : self->output_.clear();
      (*self.*next)();
    };
  }

  void receive(Step next) {
    const auto space = input_.prepare(size_t{32} << 10);
    tls_ ? tls_->async_read_some(space, then(next, true)) : socket_.async_read_some(space, then(next, true));
  }

  void send(std::string bytes, Step next) {
    output_ = std::move(bytes);
    tls_ ? asio::async_write(*tls_, asio::buffer(output_), then(next, false))
         : asio::async_write(socket_, asio::buffer(output_), then(next, false));
  }

  void close_after(double seconds) {
    timer_.expires_after(std::chrono::milliseconds(static_cast<int64_t>(seconds * 1000)));
    timer_.async_wait([self = shared_from_this()](error_code cancelled) {
      if (!cancelled && self->timer_.expiry() <= std::chrono::steady_clock::now()) self->close();
    });
  }

  void await_request(double patience) {
    answering_ = false;
    if (shared_.closing) return close();
    shared_.connections.splice(shared_.connections.end(), shared_.connections, place_);
    parser_.emplace();
    parser_->header_limit(kLargestHeader);
    parser_->body_limit(HttpServer::kLargestBody);
    received_ = header_bytes_ = 0;
    admitted_ = false;
    close_after(patience);
    input_.size() > 0 ? begin_request() : receive(&Connection::begin_request);
  }

  void begin_request() {
    since_first_byte_ = {};
    allowed_seconds_ = kStallSeconds;
    parse();
  }

  void parse() {
    error_code error;
    while (!error && !parser_->is_done() && input_.size() > 0) {
      const bool in_header = !parser_->is_header_done();
      const size_t taken = parser_->put(input_.data(), error);
      input_.consume(taken);
      // The parser's own limit starts again with each piece.
      header_bytes_ += in_header ? taken : 0;
      if (in_header && header_bytes_ > kLargestHeader) error = http::error::header_limit;
      if (!error && parser_->is_header_done() && !std::exchange(admitted_, true) && !admit()) return;
    }
    if (error == http::error::body_limit)
      return refuse(413, concat("a request may have ", HttpServer::kLargestBody, " bytes"));
    if (error == http::error::header_limit ||
        (error == http::error::need_more && input_.size() > kLargestHeader))
      return refuse(431, "the request's headers are too long");
    if (error && error != http::error::need_more) return refuse(400, "this is not HTTP: " + error.message());
    const size_t before = std::exchange(received_, parser_->get().body().size());
    // Each byte buys time, but none can be saved up.
    allowed_seconds_ =
        std::min(allowed_seconds_ + static_cast<double>(received_ - before) / kSlowestBytesPerSecond,
                 since_first_byte_.seconds() + kStallSeconds);
    charge(received_ > kFreeBody ? received_ : 0);
    if (charged_ > 0 && shared_.budget_used > kBodyBudget)
      return refuse(503, "the server is busy with other large requests");
    if (parser_->is_done()) return answer();
    close_after(allowed_seconds_ - since_first_byte_.seconds());
    receive(&Connection::parse);
  }

  /// Looks at the headers before any of the body is read. False if it has taken the next step itself.
  bool admit() {
    const auto& header = parser_->get();
    const HttpOptions& options = shared_.options;
    const std::string wanted = "Bearer " + options.token;
    const auto given = header[http::field::authorization];
    const bool open = !options.open_path.empty() &&
                      std::string(header.target()).starts_with(options.open_path) && parser_->is_done();
    if (options.token.empty() && header.count(http::field::origin) > 0) {
      refuse(403, "a web page may use this server only if it has a token");
    } else if (!options.token.empty() && !open &&
               (given.size() != wanted.size() ||
                CRYPTO_memcmp(given.data(), wanted.data(), wanted.size()) != 0)) {
      refuse(401, "the token is missing or wrong");
    } else if (header.count(http::field::content_encoding) > 0) {
      refuse(415, "compressed requests are not supported");
    } else if (boost::beast::iequals(header[http::field::expect], "100-continue")) {
      send("HTTP/1.1 100 Continue\r\n\r\n", &Connection::parse);
    } else {
      return true;
    }
    return false;
  }

  void charge(size_t bytes) { shared_.budget_used += bytes - std::exchange(charged_, bytes); }

  void answer() {
    answering_ = true;
    timer_.expires_at(asio::steady_timer::time_point::max());
    auto message = parser_->release();
    const std::string target(message.target());
    request_ = {std::string(message.method_string()),
                target.substr(0, target.find('?')),
                {},
                std::move(message.body())};
    for (const auto& field : message)
      request_.headers[lower_case(std::string(field.name_string()))] = std::string(field.value());
    shared_.handler(request_,
                    [self = shared_from_this(), stays = message.keep_alive()](HttpResponse response) mutable {
                      const auto executor = self->socket_.get_executor();
                      // It is moved on, since only the server's thread may let go of a connection.
                      asio::post(executor, [self = std::move(self), stays, response = std::move(response)]() {
                        self->respond(response, stays);
                      });
                    });
  }

  void refuse(int status, const std::string& cause) { respond(HttpResponse::error(status, cause), false); }

  void respond(const HttpResponse& response, bool stays) {
    const bool head = request_.method == "HEAD";
    HttpRequest finished = std::exchange(request_, {});
    parser_.reset();
    charge(0);
    http::response<http::string_body> message;
    message.result(response.status);
    message.set(http::field::content_type, response.content_type);
    for (const auto& [name, value] : response.headers) message.set(name, value);
    message.keep_alive(stays);
    message.content_length(response.body.size());
    close_after(kStallSeconds + static_cast<double>(response.body.size()) / kSlowestBytesPerSecond);
    send(concat(message.base(), head ? "" : response.body), stays ? &Connection::rest : &Connection::linger);
  }

  void rest() { await_request(kIdleSeconds); }

  // Closing with unread input would reset the connection, and the client might never see why.
  void linger() {
    answering_ = false;
    error_code ignored;
    socket_.shutdown(tcp::socket::shutdown_send, ignored);
    close_after(1);
    discard();
  }

  void discard() {
    input_.clear();
    receive(&Connection::discard);
  }

  Shared& shared_;
  tcp::socket socket_;
  std::optional<asio::ssl::stream<tcp::socket&>> tls_;
  asio::steady_timer timer_;
  std::list<Connection*>::iterator place_;
  boost::beast::flat_buffer input_;
  std::string output_;
  std::optional<http::request_parser<http::string_body>> parser_;
  HttpRequest request_;
  Stopwatch since_first_byte_;
  double allowed_seconds_ = 0;
  size_t header_bytes_ = 0, received_ = 0, charged_ = 0;
  bool admitted_ = false, answering_ = false;
};

void load_certificate(const HttpOptions& options, asio::ssl::context& tls) {
  if (options.certificate.empty() != options.key.empty())
    throw InputError("TLS needs both a certificate and its key");
  if (options.certificate.empty()) return;
  SSL_CTX_set_min_proto_version(tls.native_handle(), TLS1_2_VERSION);
  error_code error;
  tls.use_certificate_chain_file(options.certificate, error);
  if (error)
    throw InputError("cannot use the certificate ", options.certificate.string(), ": ", error.message());
  tls.use_private_key_file(options.key, asio::ssl::context::pem, error);
  if (error) throw InputError("cannot use the key ", options.key.string(), ": ", error.message());
}

}  // namespace

class HttpServer::State {
 public:
  State(const HttpOptions& options, Handler handler) : shared_{options, std::move(handler)} {
    checked("the port", options.port, 0, 65535);
    check_token(options.token);
    load_certificate(options, shared_.tls);
    try {
      endpoint_ = tcp::resolver(io_).resolve(options.host, std::to_string(options.port)).begin()->endpoint();
      if (!endpoint_.address().is_loopback() && options.token.empty())
        throw InputError("listening on ", options.host, " needs a token, since other machines can reach it");
      acceptor_ = tcp::acceptor(io_, endpoint_);
    } catch (const boost::system::system_error& error) {
      throw InputError("cannot listen on ", options.host, ":", options.port, ": ", error.code().message());
    }
    endpoint_ = acceptor_.local_endpoint();
    accept();
    thread_ = std::jthread([this] {
      io_.run();
      io_.restart();
      io_.run_for(std::chrono::seconds(1));
    });
  }

  ~State() {
    asio::post(io_, [this] {
      shared_.closing = true;
      acceptor_.close();
      for (Connection* connection : shared_.connections) {
        if (connection->is_waiting_for_client()) connection->close();
      }
      io_.stop();
    });
  }

  std::string url() const { return concat(shared_.uses_tls() ? "https://" : "http://", endpoint_); }

 private:
  void accept() {
    acceptor_.async_accept([this](error_code error, tcp::socket socket) {
      if (shared_.closing) return;
      // An error here is nearly always a want of file descriptors.
      const bool full = error || shared_.connections.size() >= kMostConnections;
      if ((!full || evict()) && !error) std::make_shared<Connection>(std::move(socket), shared_)->start();
      pause_.expires_after(std::chrono::milliseconds(error ? 10 : 0));
      pause_.async_wait([this](error_code /*cancelled*/) { accept(); });
    });
  }

  bool evict() {
    const auto idlest = std::ranges::find_if(shared_.connections, &Connection::is_waiting_for_client);
    if (idlest != shared_.connections.end()) (*idlest)->close();
    return idlest != shared_.connections.end();
  }

  Shared shared_;
  asio::io_context io_{1};
  tcp::acceptor acceptor_{io_};
  asio::steady_timer pause_{io_};
  tcp::endpoint endpoint_;
  std::jthread thread_;
};

HttpServer::HttpServer(const HttpOptions& options, Handler handler)
    : state_(std::make_unique<State>(options, std::move(handler))) {}

std::string HttpServer::url() const { return state_->url(); }

#else

namespace offramp {

class HttpServer::State {};

HttpServer::HttpServer(const HttpOptions& /*options*/, Handler /*handler*/) {
  throw InputError("this Offramp was built without OFFRAMP_DOWNLOADS, which a server needs too");
}

std::string HttpServer::url() const { return {}; }

#endif

HttpServer::~HttpServer() = default;

}  // namespace offramp
