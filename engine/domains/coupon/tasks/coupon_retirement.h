/*
 * Retires coupons that have ended for good. A retired coupon never issues a grant again: DEFINE may
 * not extend it, and it stays ended if time is set back. So no limit needs its claim counts, and a
 * rescan removes them. Its scope goes too, once no wallet has a grant that could be quoted.
 *
 * A coupon is retired COUPON_RETIRE_DAYS after its END, or after it was given that END if that is
 * later, so that an END which was mistyped can still be corrected. One that has issued no grant has
 * nothing to forget, and is left as it is.
 */
#pragma once

#include "engine/tasks/daily_pass.h"

extern const struct task coupon_retirement_task;
