#include "convert.h"
#include "offramp/remote.h"

namespace offramp::python {
namespace {

struct OpenServer {
  std::unique_ptr<Server> server;
  std::string url = server->url(), model_name = server->model_name();

  void close() {
    std::unique_ptr<Server> ending = std::move(server);
    const py::gil_scoped_release release;
    ending.reset();
  }
};

}  // namespace

void bind_server(py::module_& module) {
  const ServeOptions defaults;
  py::class_<OpenServer>(module, "Server",
                         "Serves a classifier over the Open Inference Protocol until it is closed.")
      .def(py::init([](const py::object& model, const std::string& host, int port, const std::string& token,
                       const std::optional<Path>& certificate, const std::optional<Path>& key, int queue,
                       int threads) {
             const ServeOptions options{
                 host, port, token, certificate.value_or(Path()), key.value_or(Path()), queue, threads};
             return OpenServer{std::make_unique<Server>(to_model(model, threads), options)};
           }),
           "model"_a = kDefaultClassifier, py::kw_only(), "host"_a = defaults.host, "port"_a = defaults.port,
           "token"_a = "", "certificate"_a = py::none(), "key"_a = py::none(), "queue"_a = defaults.queue,
           "threads"_a = 0)
      .def_readonly("url", &OpenServer::url)
      .def_readonly("model_name", &OpenServer::model_name)
      .def("close", &OpenServer::close)
      .def("__enter__", [](OpenServer& server) -> OpenServer& { return server; })
      .def("__exit__", [](OpenServer& server, const py::object& /*type*/, const py::object& /*error*/,
                          const py::object& /*traceback*/) { server.close(); });
}

}  // namespace offramp::python
