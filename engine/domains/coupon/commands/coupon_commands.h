/* The coupon commands, for callers outside the domain. */
#pragma once

#include "engine/command/command.h"
#include "engine/domains/coupon/model/coupon_constants.h"

extern const struct command_group coupon_commands;

extern const struct command coupon_define, coupon_info, coupon_list, coupon_claim, coupon_give,
    coupon_wallet, coupon_stock, coupon_pause, coupon_resume, coupon_owner, coupon_drop,
    coupon_scope, coupon_exclude, coupon_include, coupon_page, coupon_for, coupon_quote,
    coupon_hold, coupon_use, coupon_release, coupon_refund, coupon_price, coupon_revoke,
    coupon_expire, coupon_block, coupon_unblock, coupon_scope_of, coupon_put, coupon_put_count,
    coupon_put_refund, coupon_statuses;

/*
 * Only for an export, on data that no longer changes. The first takes a user, and replies a map for
 * each row of that user's. The second takes a coupon, and replies the row of its totals.
 */
extern const struct command coupon_export_wallet, coupon_export_totals;

/*
 * Likewise, and only for a shard's data. It takes a coupon, and replies {born, issued}: the version
 * of the catalog that made it, and what each shard is known here to have issued, by its number.
 */
extern const struct command coupon_export_issued;

/*
 * COUPON.PAGE as the library's typed call runs it in an attached process. It is not in the command
 * table. Each row is three values: the bytes of a hotshelf_offer, its name and its data, which
 * saves encoding and decoding a map. Sent to a server, it gets the usual reply.
 */
extern const struct command coupon_page_of_structs;

/*
 * For the console, and not in the table. It takes coupons' serials, and replies {coupon, serial,
 * stock, left} for those, and then for the newest that have begun and not ended, up to 256 in all.
 */
extern const struct command coupon_gauges;
