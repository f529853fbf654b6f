/* A grant as clients see it, in replies and in events. */
#pragma once

#include "engine/domains/coupon/model/grant.h"

/* A whole grant. Its text is borrowed. */
struct grant_record {
    struct bytes coupon, user, order;
    int64_t id, claimed_ms;
    struct grant_life life;
};

/* The caller fills in the names of the coupon and the order. */
static inline struct grant_record grant_record_begin(struct bytes user, const struct grant *grant,
                                                     struct grant_life life)
{
    return (struct grant_record){
        .user = user, .id = grant->id, .claimed_ms = uint48_value(grant->claimed), .life = life};
}

/* Begins a map, to which the caller adds `more_fields`. */
void grant_record_reply(struct reply *reply, const struct grant_record *record, size_t more_fields);

/* For the writer: a grant as it is stored, with its order if it is held or used. */
struct grant_record grant_record_stored(struct heap *heap, struct bytes user,
                                        const struct grant *grant);
