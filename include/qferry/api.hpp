#pragma once

/// Marks what the library exports. All else in it is hidden.
#define QFERRY_API __attribute__((visibility("default")))
