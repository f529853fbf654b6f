/* The engine's time. It is part of the state, so every fact after this one happened at it. */
#pragma once

#include "engine/core/fact.h"

struct clock_moved {
    int64_t time_ms;
};

/* Only the second goes back, and only an administrator can ask for it. */
extern const struct fact_type clock_moved, clock_rewound;
