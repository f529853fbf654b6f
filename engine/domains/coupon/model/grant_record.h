/* How grants are replied: by commands, in a wallet, and as events. */
#pragma once

#include "engine/domains/coupon/model/grant.h"

/* Begins a map, to which the caller adds `more_fields`. */
void wallet_reply_grant(struct reply *reply, const struct grant_record *record, size_t more_fields);

/* For the writer: a grant as it is stored, with its order if it is held or used. */
struct grant_record wallet_record(struct heap *heap, struct bytes user, const struct grant *grant);

/* The grant that a claim makes. */
struct grant_record wallet_claimed(const struct coupon_claimed *fact, int64_t time_ms);

/* For a command whose first argument is the user. */
void wallet_prefetch(struct probe *probe, struct view *view, const struct root *root);

extern const struct event_form claim_event, grant_event;
