/* A coupon as clients see it: in COUPON.INFO and LIST, beside a grant, and in an event. */
#pragma once

#include "engine/domains/coupon/model/coupon_facts.h"

/* A whole coupon, as COUPON.INFO replies it. Its text is borrowed. */
struct coupon_record {
    struct coupon_defined definition;
    int64_t issued, held, used, pause;
};

/* Adds {type, amount, percent, cap, minspend, data} to a map. */
#define COUPON_OFFER_FIELDS 6
void coupon_record_reply_offer(struct reply *reply, const struct coupon_options *options,
                               struct bytes data);

/* Buffers for the text of a struct coupon_record. */
struct coupon_record_copies {
    struct name_copy name, zone, owner, stack;
    struct text_copy data;
};

struct coupon_record coupon_record_fetch(struct view *view, shm_ref ref,
                                         struct coupon_record_copies *copies);

void coupon_record_reply(struct reply *reply, const struct coupon_record *record);

/* Its struct is a coupon_record. It changes nothing, and exists only to be an event. */
extern const struct fact_type coupon_sold_out;
