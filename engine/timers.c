#include "engine/timers.h"

#include "engine/writer.h"

_Static_assert(ALARM_NEVER == UNSET, "an unset time is no alarm");

static int64_t find_first(struct state *state, const struct domain **first)
{
    int64_t first_ms = UNSET;
    for (size_t i = 0; i < DOMAINS; i++) {
        const struct domain *domain = state_domains[i];
        int64_t due_ms = domain->next_due_ms ? domain->next_due_ms(state) : UNSET;
        if (due_ms < first_ms) {
            first_ms = due_ms;
            *first = domain;
        }
    }
    return first_ms;
}

int64_t timers_next_ms(struct state *state)
{
    const struct domain *first;
    return find_first(state, &first);
}

hotshelf_status timers_run(struct call *call)
{
    hotshelf_status status = HOTSHELF_OK;
    for (size_t work = 0; !status && work < TIMERS_SLICE_WORK;) {
        const struct domain *first = NULL;
        if (find_first(&call->writer->state, &first) > call->now_ms || !first)
            break;
        status = first->run_due(call, &work);
    }
    return status;
}
