/* The constants that code outside the domain needs. */
#pragma once

#include <stdint.h>

#define SCORE_NULL INT64_MAX /* on a board whose scores may be null, it stands for no score */
