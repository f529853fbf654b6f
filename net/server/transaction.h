/* The requests that a session has queued since MULTI. They are kept as they came, undecoded. */
#pragma once

#include "engine/command/command.h"

enum transaction_state {
    TRANSACTION_NONE,
    TRANSACTION_QUEUING,
    TRANSACTION_DOOMED,    /* a request could not be queued, so EXEC will reply EXECABORT */
    TRANSACTION_EXECUTING, /* and then queuing again, as EXEC may have to wait and start over */
};

struct transaction {
    enum transaction_state state;
    uint16_t flags; /* of all its commands together */
    uint32_t commands;
    /* On a shard. It cannot have both. */
    struct transaction_route {
        bool has_slot, writes_catalog;
        uint16_t slot;
    } route;
    struct buffer frames;
};

/* Asserts that the transition is a legal one. Going to TRANSACTION_NONE frees the queue. */
void transaction_set_state(struct transaction *transaction, enum transaction_state next);

/* Queues a request's frame, and replies. False if it is full, which dooms it. */
bool transaction_queue(struct transaction *transaction, struct bytes frame, struct reply *reply);
