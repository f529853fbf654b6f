/* What clients ask, and what the replies may be. The ledger is told what each reply shows. */
#pragma once

#include "simulation/cluster/connection.h"

enum step_kind {
    STEP_DEFINE,     /* defines the coupon */
    STEP_WRITE,      /* sends write `number` */
    STEP_READ,       /* looks for write `number` */
    STEP_FINAL_READ, /* the same, once the nodes agree */
    STEP_ECHO,       /* of `number` letters */
    STEP_CHECKPOINT,
    STEP_HANDOVER,
};

/* One request, or all those of a transaction. */
struct step {
    enum step_kind kind;
    uint32_t number; /* for STEP_DEFINE, the stock */
    int64_t asked_us;
};

void step_send(struct connection *connection, struct step *step);

/* Returns 1 if it was done, 0 if it was refused, or an error of connection_await(). */
int step_await(struct connection *connection, const struct step *step, int64_t until_us);

/* Asks for the node's totals, and has the ledger check them. Returns as step_await() does. */
int requests_check_totals(struct connection *connection, int64_t until_us);
