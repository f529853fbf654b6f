/* Lists the commands, facts and tasks of coupons for the rest of the engine. */
#include "engine/core/domain.h"
#include "engine/domains/coupon/commands/coupon_handlers.h"
#include "engine/domains/coupon/model/blocks.h"
#include "engine/domains/coupon/model/coupon_reply.h"
#include "engine/domains/coupon/model/coupon_rows.h"
#include "engine/domains/coupon/model/escrow.h"
#include "engine/domains/coupon/model/expiry_changes.h"
#include "engine/domains/coupon/model/grant_facts.h"
#include "engine/domains/coupon/model/long_wallets.h"
#include "engine/domains/coupon/model/put_facts.h"
#include "engine/domains/coupon/model/scope_facts.h"
#include "engine/domains/coupon/model/wallet_facts.h"
#include "engine/domains/coupon/sharding/coupon_sharded.h"
#include "engine/domains/coupon/sharding/wallet_move.h"
#include "engine/domains/coupon/storage/coupon_check.h"
#include "engine/domains/coupon/storage/coupon_checkpoint.h"
#include "engine/domains/coupon/storage/coupon_memory.h"
#include "engine/domains/coupon/tasks/block_expiry.h"
#include "engine/domains/coupon/tasks/coupon_end.h"
#include "engine/domains/coupon/tasks/coupon_private.h"
#include "engine/domains/coupon/tasks/coupon_retirement.h"
#include "engine/domains/coupon/tasks/scope_builder.h"
#include "engine/domains/coupon/tasks/wallet_sweep.h"

static const struct command *const commands[] = {
    &coupon_define,   &coupon_info,     &coupon_claim,   &coupon_wallet,    &coupon_give,
    &coupon_scope,    &coupon_exclude,  &coupon_include, &coupon_page,      &coupon_for,
    &coupon_quote,    &coupon_hold,     &coupon_use,     &coupon_release,   &coupon_refund,
    &coupon_stock,    &coupon_pause,    &coupon_resume,  &coupon_drop,      &coupon_list,
    &coupon_owner,    &coupon_price,    &coupon_revoke,  &coupon_expire,    &coupon_block,
    &coupon_unblock,  &coupon_scope_of, &coupon_put,     &coupon_put_count, &coupon_put_refund,
    &coupon_statuses,
};

static const struct fact_type *const facts[] = {
    &coupon_defined, &coupon_claimed,  &coupon_sold_out, &coupon_adjusted,   &coupon_dropped,
    &grant_changed,  &wallet_pruned,   &wallet_swept,    &wallets_rescanned, &scope_begun,
    &scope_listed,   &scope_swapped,   &scope_trimmed,   &scope_flipped,     &scope_ruled,
    &coupon_retired, &coupon_unscoped, &wallet_shrunk,   &grant_put,         &claims_put,
    &expiry_changed, &expiry_settled,  &user_blocked,    &user_unblocked,    &wallet_erased,
    &refund_put,     &escrow_opened,   &escrow_changed,  &ledger_changed,    &entry_arrived,
    &order_arrived,  &wallet_left,
};

static const struct task *const tasks[] = {
    &wallet_sweep_task,      &wallet_rescan_task,   &scope_builder_task, &coupon_end_task,
    &coupon_retirement_task, &expiry_settling_task, &block_expiry_task};

const struct command_group coupon_commands = {
    .name = "coupon", COMMANDS(commands), .find_rows = coupon_find_rows};

const struct domain coupon_domain = {
    FACTS(facts),
    .init = coupon_init,
    .check = coupon_check,
    TASKS(tasks),
    .saved = &coupon_saved_form,
    .sharded = &coupon_sharded_form,
    .erase_user = coupon_erase_user,
    .rewound = coupon_note_rewind,
    .forget = long_wallets_forget,
    .private_size = sizeof(struct coupon_private),
    .defrag = coupon_defrag,
    .promise = coupon_promise,
};
