/* What the handlers of the event commands share. */
#pragma once

#include "engine/command/rights.h"
#include "engine/domains/events/commands/events_commands.h"
#include "engine/domains/events/model/consumers.h"
#include "engine/domains/events/model/visible_events.h"

enum { TOPIC }; /* the first parameter of each */

#define TOPIC_PARAM                                                                                \
    [TOPIC] = {.name = "topic",                                                                    \
               .type = PARAM_CHOICE,                                                               \
               .choices = topic_words,                                                             \
               .help = "The topic. Each has its own ids and consumers."}

static inline const struct topics *events_fetch_topics(struct call *call, struct topics *copy)
{
    return view_fetch(call->view, call->root->topics, sizeof *copy, copy);
}

/* Whose consumers a request names. */
static inline struct bytes events_tenant(const struct request *request)
{
    return request->tenant ? request->tenant->name : NO_TENANT;
}

static inline struct visible_events
events_visible_to(struct call *call, struct event_access *access, const struct topics *topics)
{
    return visible_events_open(call->view, access, topics, call->request->args[TOPIC].number,
                               rights_confined_to(call->request, RIGHT_ADMIN));
}

/* Unlike other reads, one of events has a `call->writer` in the server, to reach the cache by. */
struct event_access events_access(const struct call *call);

/* A wait that is over at once. The host does not ask until a frame has come, if it missed one. */
bool events_is_slice_due(const struct wait *wait, struct view *view);

/* Has the handler run again: for `left` events after that number or, with none, from the start. */
void events_await_slice(struct wait *wait, uint64_t number, uint64_t left);

/* What a handler returns after a miss: it is to run again from the start, or else is refused. */
hotshelf_status events_after_miss(struct call *call, const struct event_access *access);

extern const struct command events_forget;
