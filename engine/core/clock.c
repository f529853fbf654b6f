#include "engine/core/clock.h"

#include "engine/core/domain.h"
#include "engine/core/state.h"

static bool apply_moved(struct state *state, const void *data)
{
    const struct clock_moved *fact = data;
    if (fact->time_ms < state->root->time_ms)
        return false;
    state_edit_root(state)->time_ms = fact->time_ms;
    return true;
}

static const struct fact_field moved_fields[] = {
    FACT_NUMBER(struct clock_moved, time_ms, 0, TIME_MAX_MS),
};

const struct fact_type clock_moved = {0x10, FIELDS(moved_fields), apply_moved};

static bool apply_rewound(struct state *state, const void *data)
{
    const struct clock_moved *fact = data;
    state_edit_root(state)->time_ms = fact->time_ms;
    for (size_t i = 0; i < DOMAINS; i++)
        if (state_domains[i]->rewound)
            state_domains[i]->rewound(state);
    return true;
}

const struct fact_type clock_rewound = {0x11, FIELDS(moved_fields), apply_rewound};
