#pragma once

#include <functional>

#include "qferry/stream.hpp"

namespace qferry::test {

/// Captures what `work` queues on a GPU's stream. The result replays that, and waits for it.
std::function<void()> capture_graph(const Stream& stream, const std::function<void()>& work);

}  // namespace qferry::test
