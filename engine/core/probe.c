#include "engine/core/probe.h"

void probe_run(struct view *view, struct probe *probes, size_t count)
{
    struct probe *going[PROBES_MAX];
    size_t going_count = 0;
    for (size_t i = 0; i < count; i++)
        if (probes[i].step)
            going[going_count++] = &probes[i];
    for (prefetch_queue_drain(view->prefetch_queue); going_count > 0;
         prefetch_queue_drain(view->prefetch_queue)) {
        size_t still_going = 0;
        for (size_t i = 0; i < going_count; i++)
            if (going[i]->step(going[i], view))
                going[still_going++] = going[i];
        going_count = still_going;
    }
}

bool probe_step_to_packed_list(struct probe *probe, struct view *view)
{
    if (index_probe_step(&probe->list, view))
        return true;
    if (probe->list.record)
        packed_list_prefetch(view, probe->list.record);
    probe->list.record = 0;
    return false;
}

void probe_packed_list(struct probe *probe, struct view *view, const struct packed_lists *lists,
                       struct bytes name)
{
    index_probe_start(&probe->list, view, &lists->index, name);
    probe->step = probe_step_to_packed_list;
}
