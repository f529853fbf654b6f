/* The facts that define, adjust and drop a coupon. */
#pragma once

#include "engine/domains/coupon/model/coupon.h"

struct coupon_defined {
    struct bytes coupon, zone, data;
    struct coupon_terms terms;
    struct bytes owner;
    int64_t departed_ms; /* with a KEEP that is raised */
};

/* A further field goes at the end of each list that has these, never here. */
/* clang-format off */
#define COUPON_DEFINED_FIELDS                                                                      \
    FACT_NAME(struct coupon_defined, coupon),                                                      \
    FACT_NAME(struct coupon_defined, zone),                                                        \
    FACT_TEXT(struct coupon_defined, data),                                                        \
    FACT_NUMBER(struct coupon_defined, terms.stock, 0, COUPON_NUMBER_MAX),                         \
    FACT_NUMBER(struct coupon_defined, terms.per_user, 1, COUPON_NUMBER_MAX),                      \
    FACT_OPTIONAL(struct coupon_defined, terms.per_day, 1, COUPON_NUMBER_MAX),                     \
    FACT_OPTIONAL(struct coupon_defined, terms.day_stock, 1, COUPON_NUMBER_MAX),                   \
    FACT_OPTIONAL(struct coupon_defined, terms.start_ms, 0, TIME_MAX_MS),                          \
    FACT_OPTIONAL(struct coupon_defined, terms.end_ms, 0, TIME_MAX_MS),                            \
    FACT_OPTIONAL(struct coupon_defined, terms.valid_ms, 1, DURATION_MAX_MS),                      \
    FACT_NUMBER(struct coupon_defined, terms.keep_ms, 0, DURATION_MAX_MS),                         \
    FACT_NUMBER(struct coupon_defined, terms.type, 0, HOTSHELF_COUPON_PRODUCT),                    \
    FACT_OPTIONAL(struct coupon_defined, terms.amount, 0, COUPON_NUMBER_MAX),                      \
    FACT_OPTIONAL(struct coupon_defined, terms.percent, 1, COUPON_PERCENT_MAX),                    \
    FACT_OPTIONAL(struct coupon_defined, terms.cap, 0, COUPON_NUMBER_MAX),                         \
    FACT_OPTIONAL(struct coupon_defined, terms.min_spend, 0, COUPON_NUMBER_MAX),                   \
    FACT_NUMBER(struct coupon_defined, terms.on_refund, 0, COUPON_KEEP),                           \
    FACT_NUMBER(struct coupon_defined, terms.priority, INT32_MIN, INT32_MAX),                      \
    FACT_OPTIONAL_NAME(struct coupon_defined, owner)
/* clang-format on */

/* For those who apply facts, or load a checkpoint. A new coupon has no name in any index yet. */
shm_ref coupon_add(struct state *state, struct bytes name, uint32_t serial);
void coupon_add_to_list(struct state *state, shm_ref ref);
void coupon_set_definition(struct state *state, shm_ref ref, const struct coupon_defined *fact);

/* Sets whichever of these it has. */
struct coupon_adjusted {
    struct bytes coupon, owner;
    int64_t stock, pause;
};

extern const struct fact_type coupon_defined, coupon_adjusted, coupon_dropped;

void coupon_init(struct state *state);
