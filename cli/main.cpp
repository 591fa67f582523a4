#include "cli/run.hpp"

int main(int argc, char** argv) { return qferry_run_command(argc, argv); }
