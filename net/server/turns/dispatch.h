/* Serves one decoded request: checks it, and runs it, queues it for EXEC, or has it wait. */
#pragma once

#include "net/server/turns/slot.h"

/* A turn's requests run with this. An interlude has its own, as the turn's is then in use. */
struct dispatcher {
    struct retries *retries;
    struct pacer pacer;
    bool is_cut_off; /* the pacer has failed the running request's reply, to make it stop */
    int64_t stalled_since_ms; /* of the running request: see struct routed */
    struct arena_memory
        scratch; /* for a request that is decoded while the turn's arena is in use */
};

/* Returns the work done, in which a usual request is one. */
size_t dispatch_serve(struct slot *slot);

/*
 * A pipeline is mostly one command over and over. Whether a request repeats the one in the slot
 * before, which has just been served by the engine with nothing unusual about it. What was found of
 * that one's rights, the node's role and the session's state then holds for this one too.
 */
static inline bool dispatch_continues(const struct slot *slot)
{
    return slot[-1].is_routine && slot->session == slot[-1].session &&
           slot->command == slot[-1].command && !slot->status;
}

/* As dispatch_serve(), for such a request. */
size_t dispatch_serve_next(struct slot *slot);

/*
 * Runs the requests that a session queued after MULTI, replying to each, until the transaction
 * fails. Its reads see the `latest` state, or else the published one.
 */
void dispatch_queued(struct session *session, bool latest, struct reply *reply);

/* Discards a transaction whose EXEC is refused, and expects its BOARD.RECORDs to be sent again. */
void dispatch_refuse_transaction(struct session *session);

/* Whether it is a write, or an EXEC that has one. */
bool dispatch_writes(const struct slot *slot);
