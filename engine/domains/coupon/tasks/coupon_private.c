#include "engine/domains/coupon/tasks/coupon_private.h"

#include "engine/domains/coupon/model/coupon.h"

#define METER_WAYS 16 /* how many a coupon may choose among */

/* Null if those that it could have are all in use. */
static struct claim_meter *meter_of(struct claim_meters *meters, uint32_t serial, int64_t now_ms)
{
    for (uint32_t way = 0; way < METER_WAYS; way++)
        if (meters->each[(serial + way) % CLAIM_METERS].serial == serial)
            return &meters->each[(serial + way) % CLAIM_METERS];
    for (uint32_t way = 0; way < METER_WAYS; way++) {
        struct claim_meter *meter = &meters->each[(serial + way) % CLAIM_METERS];
        if (claim_meter_is_idle(meter, now_ms)) {
            *meter = (struct claim_meter){serial};
            return meter;
        }
    }
    return NULL;
}

void coupon_count_claim(struct call *call, const struct coupon *coupon, hotshelf_status status,
                        bool is_repeat)
{
    if (call->writer->stall)
        return;
    /* Positions in claim_outcome_words. */
    static const uint8_t refusals[STATUSES] = {
        [HOTSHELF_BLOCKED] = 2,  [HOTSHELF_PAUSED] = 3,       [HOTSHELF_NOT_STARTED] = 4,
        [HOTSHELF_ENDED] = 5,    [HOTSHELF_USER_LIMIT] = 6,   [HOTSHELF_USER_DAY_LIMIT] = 7,
        [HOTSHELF_SOLD_OUT] = 8, [HOTSHELF_DAY_SOLD_OUT] = 9,
    };
    struct claim_meters *meters = &coupon_private_of(call->writer)->meters;
    struct claim_meter *meter = meter_of(meters, coupon->serial, call->now_ms);
    if (!meter) {
        meters->unmetered++;
        return;
    }
    meter->last_minute = claim_meter_minute(call->now_ms);
    size_t outcome = !status ? is_repeat : refusals[status] ? refusals[status] : CLAIM_OUTCOMES - 1;
    meter->outcomes[outcome]++;
}
