/* One request to a node, as the server takes it: it waits or stalls, and its reply is held back. */
#pragma once

#include "simulation/shards/nodes.h"

enum exchange_stage {
    EXCHANGE_IDLE,
    EXCHANGE_SENT,
    EXCHANGE_WAITING,
    EXCHANGE_STALLED,
    EXCHANGE_HELD, /* it has run, and its batch is not published */
    EXCHANGE_REPLIED,
    EXCHANGE_BROKEN, /* the node has crashed, or was down */
};

/* It starts as zeros. */
struct exchange {
    enum exchange_stage stage;
    struct node *node;
    uint32_t life;
    int64_t arrives_ms;

    char *text;
    struct line line;
    struct buffer payload;
    union arg *payload_arg; /* or null */
    bool is_damaged;        /* the payload, which must then be refused */

    struct wait wait;
    int64_t began_ms, stalled_ms;
    uint64_t stall_wakes, batch;
    hotshelf_status status;
    struct answer answer;
};

/* The caller sets `node`, and may put off `arrives_ms`. */
__attribute__((format(printf, 3, 4))) void
exchange_begin(struct run *run, struct exchange *exchange, const char *format, ...);

/* Puts any bytes in the place of the request's last word. */
void exchange_attach(struct exchange *exchange, struct bytes payload);

/* Takes it as far as it can go now. Returns whether the request has just run for the last time. */
bool exchange_step(struct run *run, struct exchange *exchange);

void exchange_end(struct exchange *exchange);
void exchange_free(struct exchange *exchange);

static inline bool exchange_is_over(const struct exchange *exchange)
{
    return exchange->stage >= EXCHANGE_REPLIED;
}
