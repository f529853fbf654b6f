/*
 * The requests that a routing handle owes replies to, in order. A single call is a pipeline of one.
 *
 * A slot's requests keep their order because they share a connection, and because the map changes
 * only in a *round*: a pause in sending, in which every reply in flight is received, and the
 * requests that have bounced are sent again. One that a later request of its slot has overtaken is
 * refused instead. A request whose reply is lost is never sent again here.
 *
 * A request that is no plain keyed one, nor a read of the catalog, runs alone: after all before it
 * are answered, and before any after it is sent.
 */
#pragma once

#include "net/client/shards/routed_transaction.h"

struct routed_pipeline {
    struct router *router;
    struct routed_transaction transaction;
    struct routed_request *first, *last;
    struct routed_request *unsent; /* the first of those that are, or null */
    bool is_unreachable[MEMBERS];  /* until the next round */
    /*
     * As on a lost connection, nothing more is sent until the caller has seen the failure. A later
     * BOARD.RECORD with SEQ could otherwise make the one that failed look like a replay.
     */
    bool has_failed;
};

/* The pipeline takes over the request. */
void routed_pipeline_add(struct routed_pipeline *pipeline, struct routed_request *request);

/* Waits until the first request is answered, and takes it out for the caller to release. */
struct routed_request *routed_pipeline_take(struct routed_pipeline *pipeline);

void routed_pipeline_free(struct routed_pipeline *pipeline);
