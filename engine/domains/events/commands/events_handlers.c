#include "engine/domains/events/commands/events_handlers.h"

#include "engine/core/writer.h"
#include "engine/tasks/future.h"

struct event_access events_access(const struct call *call)
{
    return (struct event_access){call->writer ? writer_private(call->writer, DOMAIN_EVENTS) : NULL};
}

bool events_is_slice_due(const struct wait *wait, struct view *view)
{
    (void)wait, (void)view;
    return true;
}

void events_await_slice(struct wait *wait, uint64_t number, uint64_t left)
{
    *wait = (struct wait){.wanted = true,
                          .takes_slices = wait->takes_slices,
                          .most_ms = UNSET,
                          .is_over = events_is_slice_due,
                          .subject = left,
                          .seen = number};
}

hotshelf_status events_after_miss(struct call *call, const struct event_access *access)
{
    if (access->miss == EVENT_UNREADABLE) {
        struct failure failure;
        event_cache_explain(access, &failure);
        return REFUSE(call, HOTSHELF_ERR, "%.200s", failure.text);
    }
    if (call->request->wait) { /* an attached reader takes this as a sign to ask the server */
        events_await_slice(call->request->wait, 0, 0);
        return command_wait(call);
    }
    if (access->miss == EVENT_OUT_OF_REACH)
        return REFUSE(call, HOTSHELF_TRYAGAIN, "these events are on disk; ask the server");
    if (!call->writer->is_in_transaction) /* so its wait has timed out */
        return REFUSE(call, HOTSHELF_TRYAGAIN, "these events are still being read from disk");
    if (access->miss == EVENT_CROWDED_OUT)
        return REFUSE(call, HOTSHELF_TRYAGAIN,
                      "an EXEC may read %d blocks of events from disk, or fewer while others do; "
                      "read outside it",
                      EVENT_CACHE_FRAMES);
    access->cache->delays_exec = true;
    return future_await(call);
}
