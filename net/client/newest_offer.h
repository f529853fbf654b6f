/*
 * The last segment that a server has offered to an attached handle or to any clone of it. So a
 * clone needs no server, and a handle that was idle through a server's whole life does not answer
 * from an older state than the others. Any thread may call these.
 */
#pragma once

#include "net/protocol/local.h"

struct newest_offer;

/* Null without memory. */
struct newest_offer *newest_offer_create(void);

/* For one more owner. Each owner releases it. Both take null. */
struct newest_offer *newest_offer_share(struct newest_offer *newest);
void newest_offer_release(struct newest_offer *newest);

/* Takes the segment's descriptor out of `offer`. Returns the offer's number, which is never 0. */
uint64_t newest_offer_put(struct newest_offer *newest, struct local_offer *offer);

typedef int offer_user(void *context, const struct local_offer *offer);

/* Calls `use` unless `*number` is the newest offer's. If that returns 0, it updates `*number`. */
int newest_offer_use(struct newest_offer *newest, uint64_t *number, offer_user *use, void *context);
