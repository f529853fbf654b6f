/* How coupons' definitions get from the catalog to each shard. */
#pragma once

#include "engine/sharding/sharding.h"

extern const struct fact_type coupon_stated, coupon_gone;

void coupons_list(struct state *state, struct change_log *log);
hotshelf_status coupon_put_news(struct call *call, const struct change *change, struct news *news);
hotshelf_status coupon_take_stated(struct call *call, const void *data);
hotshelf_status coupon_take_gone(struct call *call, const void *data);
hotshelf_status coupons_drop_unlisted(struct call *call);
