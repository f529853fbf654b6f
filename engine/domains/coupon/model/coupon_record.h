/* How coupons are replied: by INFO and LIST, beside a grant, and as an event. */
#pragma once

#include "engine/domains/coupon/model/coupon.h"

/* Adds {type, amount, percent, cap, minspend, data} to a map. */
#define INFO_OFFER_FIELDS 6
void info_reply_offer(struct reply *reply, const struct coupon_terms *terms, struct bytes data);

/* Room for the text of a struct coupon_record. */
struct info_copies {
    struct name_copy name, zone, owner;
    struct text_copy data;
};

struct coupon_record info_fetch(struct view *view, shm_ref ref, struct info_copies *copies);

extern const struct event_form coupon_sold_out_event;
