/*
 * Consumers' positions. Each tenant has a packed list of them for each topic, and each topic has a
 * tenant list, which names the tenants that have any. Consumers that were made without tenants are
 * shared: they are in a list of their own, and a tenant that has no consumer of such a name
 * inherits the position.
 *
 * Each consumer holds its topic's events from its position on, until it is forgotten. But one that
 * sees only its tenant's holds none while it has acknowledged all of those, or a quiet tenant would
 * fill the disk.
 */
#pragma once

#include "engine/domains/events/model/topics.h"

#define CONSUMERS_MAX 1000 /* of one tenant, in one topic */
#define NO_TENANT BYTES("")

enum consumer_state {
    CONSUMER_ACTIVE,
    CONSUMER_INHERITED, /* a shared one that some tenant has inherited; others still may */
    CONSUMER_FORGOTTEN, /* a tenant's tombstone, which stops it from inheriting again */
};

/* An entry of such a list. Its name follows. A tenant list uses this too: there `acknowledged` is
 * the lowest of the tenant's active consumers', or UNSET, and `sees_all` is whether any does. */
struct consumer {
    uint16_t size;
    uint8_t state;
    bool sees_all; /* its tenant was an administrator at its last ACK */
    uint32_t unused;
    int64_t acknowledged;
};

_Static_assert(sizeof(struct consumer) == 16, "shared layout");

static inline struct bytes consumer_name(const struct consumer *consumer)
{
    return text_at(consumer, sizeof *consumer);
}

/* Each gives a packed list, or zero. */
shm_ref consumers_of(struct view *view, const struct topics *topics, int64_t topic,
                     struct bytes tenant);
shm_ref consumers_tenant_list(struct view *view, const struct topics *topics, int64_t topic);

/* The topic and the tenant of a packed list, for the writer's thread. */
int64_t consumers_topic(const struct view *view, shm_ref list, struct bytes *tenant);

/* The entry of that name on a packed list. Its `size` is zero if there is none. */
struct consumer consumers_find(struct view *view, shm_ref list, struct bytes name);

/* Which consumer a name stands for, for one tenant. */
struct consumer_match {
    struct consumer own, shared; /* with NO_TENANT, there is no `shared` */
    int64_t position;            /* or UNSET */
};

struct consumer_match consumers_match(struct view *view, const struct topics *topics, int64_t topic,
                                      struct bytes tenant, struct bytes name);

struct consumer_moved {
    struct bytes consumer;
    int64_t topic;
    int64_t acknowledged; /* UNSET removes the entry */
    struct bytes tenant;  /* empty, or none, for a shared consumer */
    int64_t state, sees_all;
};

extern const struct fact_type consumer_moved;

void consumers_check(struct audit *audit, const struct topics *topics);
