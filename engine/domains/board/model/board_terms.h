/* What callers outside the domain need of its constants. */
#pragma once

#include <stdint.h>

#define SCORE_NULL INT64_MAX
