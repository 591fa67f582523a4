#pragma once

#define HIP_VERSION_MAJOR 6
#define HIP_VERSION_MINOR 2
