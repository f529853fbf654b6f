/* The facts that define, adjust, retire and drop a coupon. */
#pragma once

#include "engine/domains/coupon/model/coupon.h"

struct coupon_defined {
    struct bytes coupon, zone, data;
    struct coupon_options options;
    struct bytes owner, stack;
    int64_t departed_ms; /* set only when KEEP is raised: see struct coupon */
};

/* Stored records go on after these, so add a new field at the end of each of those, never here. */
/* clang-format off */
#define COUPON_DEFINED_FIELDS                                                                      \
    FACT_NAME(struct coupon_defined, coupon),                                                      \
    FACT_NAME(struct coupon_defined, zone),                                                        \
    FACT_TEXT(struct coupon_defined, data),                                                        \
    FACT_NUMBER(struct coupon_defined, options.stock, 0, COUPON_NUMBER_MAX),                         \
    FACT_NUMBER(struct coupon_defined, options.per_user, 1, COUPON_NUMBER_MAX),                      \
    FACT_OPTIONAL(struct coupon_defined, options.per_day, 1, COUPON_NUMBER_MAX),                     \
    FACT_OPTIONAL(struct coupon_defined, options.day_stock, 1, COUPON_NUMBER_MAX),                   \
    FACT_OPTIONAL(struct coupon_defined, options.start_ms, 0, TIME_MAX_MS),                          \
    FACT_OPTIONAL(struct coupon_defined, options.end_ms, 0, TIME_MAX_MS),                            \
    FACT_OPTIONAL(struct coupon_defined, options.valid_ms, 1, DURATION_MAX_MS),                      \
    FACT_NUMBER(struct coupon_defined, options.keep_ms, 0, DURATION_MAX_MS),                         \
    FACT_NUMBER(struct coupon_defined, options.type, 0, HOTSHELF_COUPON_PRODUCT),                    \
    FACT_OPTIONAL(struct coupon_defined, options.amount, 0, COUPON_NUMBER_MAX),                      \
    FACT_OPTIONAL(struct coupon_defined, options.percent, 1, COUPON_PERCENT_MAX),                    \
    FACT_OPTIONAL(struct coupon_defined, options.cap, 0, COUPON_NUMBER_MAX),                         \
    FACT_OPTIONAL(struct coupon_defined, options.min_spend, 0, COUPON_NUMBER_MAX),                   \
    FACT_NUMBER(struct coupon_defined, options.on_refund, 0, COUPON_KEEP),                           \
    FACT_NUMBER(struct coupon_defined, options.priority, INT32_MIN, INT32_MAX),                      \
    FACT_OPTIONAL_NAME(struct coupon_defined, owner)

/* These were added later, and so come after a record's own. */
#define COUPON_DEFINED_LATER_FIELDS                                                                \
    FACT_OPTIONAL(struct coupon_defined, options.audience, 0, COUPON_PUSH),                        \
    FACT_OPTIONAL_NAME(struct coupon_defined, stack)
/* clang-format on */

/* For applying facts and loading checkpoints. coupon_add() indexes the coupon only by serial. */
shm_ref coupon_add(struct state *state, struct bytes name, uint32_t serial);
void coupon_add_to_list(struct state *state, shm_ref ref);
void coupon_set_definition(struct state *state, shm_ref ref, const struct coupon_defined *fact);

/* For the writer's thread: the fact that would define it as it is. */
struct coupon_defined coupon_describe(const struct view *view, const struct coupon *coupon);

/* For a change that brings entries' deadlines forward, unknown to their wallets and the indexes. */
void coupon_ask_for_rescan(struct state *state);

/* A wallet that was overdue may be so no longer, though what has departed from it stays departed.
 */
void coupon_note_rewind(struct state *state);

/* Only the members that are not UNSET or null are changed. */
struct coupon_adjusted {
    struct bytes coupon, owner;
    int64_t stock, pause;
};

extern const struct fact_type coupon_defined, coupon_adjusted, coupon_dropped;

/* Their struct is a coupon_named. See coupon_retirement.h. */
extern const struct fact_type coupon_retired, coupon_unscoped;

void coupon_init(struct state *state);
