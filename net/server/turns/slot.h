/* A slot holds one request, decoded and checked against its row in the command table. */
#pragma once

#include "net/server/session.h"

/* It borrows from its source and from the arena. */
struct slot {
    struct session *session;
    struct bytes source;
    enum decoded decoded;
    struct frame frame;
    const struct command *command; /* null if the frame names none */
    hotshelf_status status;        /* of decoding and binding */
    bool is_queued;                /* for EXEC; set once it is served */
    bool is_routine;               /* set once it is served: see dispatch_continues() */
    struct request request;
    struct refusal refusal;
};

/* Takes the first request of `input`. */
void slot_decode(struct slot *slot, struct session *session, struct bytes input,
                 struct resp_progress *progress, struct arena *arena);

/* Binding has changed the frame's values in place. This decodes them again, as they came. */
void slot_restore_frame(struct slot *slot, struct arena_memory *memory);

/* Whether it is refused for its name, arity, right, role or slot. Redis does not run those. */
bool slot_is_rejected(const struct slot *slot);
