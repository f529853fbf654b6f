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

static inline struct visible_events events_visible_to(struct call *call,
                                                      const struct topics *topics)
{
    return visible_events_open(call->view, topics, call->request->args[TOPIC].number,
                               rights_confined_to(call->request, RIGHT_ADMIN));
}

extern const struct command events_info, events_forget;
