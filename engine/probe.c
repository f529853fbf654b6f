#include "engine/probe.h"

#define SHELF_PREFETCH 376

void probe_requests(struct state *state, const struct request *const *requests, size_t count)
{
    struct view *view = &state->heap.latest;
    struct probe probes[PROBE_WINDOW];
    struct probe *going[PROBE_WINDOW];
    size_t going_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct probe *probe = &probes[i];
        probe->request = requests[i];
        probe->step = NULL;
        if (requests[i]->command->prefetch)
            requests[i]->command->prefetch(probe, view, state->root);
        if (probe->step)
            going[going_count++] = probe;
    }
    while (going_count > 0) {
        size_t still_going = 0;
        for (size_t i = 0; i < going_count; i++)
            if (going[i]->step(going[i], view))
                going[still_going++] = going[i];
        going_count = still_going;
    }
}

static bool step_to_shelf(struct probe *probe, struct view *view)
{
    if (index_probe_step(&probe->index, view) && probe->index.index)
        return true;
    if (probe->index.record)
        view_prefetch(view, probe->index.record, SHELF_PREFETCH);
    return false;
}

void probe_shelf(struct probe *probe, struct view *view, const struct shelves *shelves,
                 struct bytes name)
{
    index_probe_start(&probe->index, view, &shelves->index, name);
    probe->step = step_to_shelf;
}
