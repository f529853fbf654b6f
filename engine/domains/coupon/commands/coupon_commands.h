/* The coupon commands, for callers outside the domain. */
#pragma once

#include "engine/command/command.h"
#include "engine/domains/coupon/model/coupon_terms.h"

extern const struct command_group coupon_commands;

extern const struct command coupon_define, coupon_info, coupon_list, coupon_claim, coupon_give,
    coupon_wallet, coupon_stock, coupon_pause, coupon_resume, coupon_owner, coupon_drop,
    coupon_scope, coupon_exclude, coupon_include, coupon_page, coupon_for, coupon_quote,
    coupon_hold, coupon_use, coupon_release, coupon_refund;

/*
 * For the library, and in no table: COUPON.PAGE as it runs in an attached process for the typed
 * call. Each row is three values: the bytes of a hotshelf_offer, its name and its data. That spares
 * encoding and decoding the other nineteen. Sent to a server, it gets the usual reply.
 */
extern const struct command coupon_page_of_structs;
