#pragma once

#include "qferry/api.hpp"

/// The whole command. Python's package runs it in its own process, where pyarrow reads for it.
extern "C" QFERRY_API int qferry_run_command(int argc, char** argv);
