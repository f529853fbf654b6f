/* What a command's handler, or a background task, is given to work with. */
#pragma once

#include "engine/values/reply.h"
#include "engine/values/status.h"

struct request;
struct root;
struct view;
struct writer;

struct call {
    const struct request *request; /* null in a task, and so is `reply` */
    struct reply *reply;
    struct view *view;
    const struct root *root; /* as the view has it */
    int64_t now_ms;
    struct writer
        *writer; /* null in a read, but for a few that the server runs: see engine_read() */
    struct refusal *refusal;
    void *meters; /* optional: where a read that is metered counts, as TODO.GATE does */
};

#define REFUSE(call, status, ...) refusal_set((call)->refusal, (status), __VA_ARGS__)
