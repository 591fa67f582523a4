#include "tests/support/graph.hpp"

#include <stdexcept>

#ifdef QFERRY_TEST_GPU
#include "tests/support/vendor.hpp"

namespace qferry::test {

std::function<void()> capture_graph(const Stream& stream, const std::function<void()>& work) {
  auto* handle = static_cast<QFERRY_GPU(Stream_t)>(stream.native_handle());
  require_success(QFERRY_GPU(StreamBeginCapture)(handle, QFERRY_GPU(StreamCaptureModeGlobal)),
                  "starting a capture");
  work();
  QFERRY_GPU(Graph_t) graph = nullptr;
  require_success(QFERRY_GPU(StreamEndCapture)(handle, &graph), "ending a capture");
  const std::shared_ptr<void> owner{
      nullptr, [graph](void* /*none*/) { static_cast<void>(QFERRY_GPU(GraphDestroy)(graph)); }};
  return [owner, graph, handle, stream] {
    QFERRY_GPU(GraphExec_t) replay = nullptr;
    require_success(QFERRY_GPU(GraphInstantiateWithFlags)(&replay, graph, 0), "making a replay");
    require_success(QFERRY_GPU(GraphLaunch)(replay, handle), "replaying a graph");
    stream.sync();
    require_success(QFERRY_GPU(GraphExecDestroy)(replay), "ending a replay");
  };
}

}  // namespace qferry::test
#else
std::function<void()> qferry::test::capture_graph(const Stream& /*stream*/,
                                                  const std::function<void()>& /*work*/) {
  throw std::logic_error{"this build has no GPU backend"};
}
#endif
