/* What is done to a user as a whole: COUPON.BLOCK and UNBLOCK, and erasing one. */
#include "engine/domains/coupon/commands/coupon_handlers.h"
#include "engine/domains/coupon/model/blocks.h"
#include "engine/domains/coupon/model/wallet_facts.h"
#include "engine/domains/coupon/sharding/wallet_move.h"
#include "engine/domains/events/model/erasures.h"

enum { USER, BLOCK_FOR };

static const struct param block_params[] = {
    [USER] = {.name = "user", .type = PARAM_NAME, .help = "The user to bar."},
    [BLOCK_FOR] = {.keyword = "FOR",
                   .name = "duration",
                   .type = PARAM_DURATION,
                   .fallback = UNSET,
                   .min = 1,
                   .help = "How long from now the block lasts. It replaces any earlier one.",
                   .if_omitted = "until COUPON.UNBLOCK"},
};

static hotshelf_status block(struct call *call)
{
    const union arg *args = call->request->args;
    struct user_blocked fact = {args[USER].text, time_after(call->now_ms, args[BLOCK_FOR].number)};
    hotshelf_status status = writer_emit(call, HEAP_AMEND, &user_blocked, &fact);
    return status ? status : reply_ok(call->reply);
}

const struct command coupon_block = {
    .name = "COUPON.BLOCK",
    .opcode = 0x0519,
    .flags = COMMAND_WRITE,
    .right = RIGHT_RISK,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(block_params),
    .run = WRITER_ONLY(block),
    .help = "Bars a user from getting, holding or using any coupon.",
    .example = "COUPON.BLOCK mallory FOR 7d",
};

static hotshelf_status lift_block(struct call *call, struct bytes user, bool erases)
{
    return index_find(call->view, &coupon_lists_of(&call->writer->state)->blocks.index, user)
               ? writer_emit(call, HEAP_DELETE, &user_unblocked,
                             &(struct user_blocked){user, .is_erased = erases})
               : HOTSHELF_OK;
}

static const struct param unblock_params[] = {
    [USER] = {.name = "user", .type = PARAM_NAME, .help = "The user, who need not be blocked."},
};

static hotshelf_status unblock(struct call *call)
{
    hotshelf_status status = lift_block(call, call->request->args[USER].text, false);
    return status ? status : reply_ok(call->reply);
}

const struct command coupon_unblock = {
    .name = "COUPON.UNBLOCK",
    .opcode = 0x051a,
    .flags = COMMAND_WRITE,
    .right = RIGHT_RISK,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(unblock_params),
    .run = WRITER_ONLY(unblock),
    .help = "Ends a user's block.",
    .example = "COUPON.UNBLOCK mallory",
};

static hotshelf_status tell_owners(struct call *call, struct bytes user)
{
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, call->view, &call->root->wallets, user);
    hotshelf_status status = HOTSHELF_OK;
    size_t passed = 0;
    for (const struct wallet_entry *entry; !status && (entry = packed_list_next(&cursor));) {
        reply_pace(call->reply, passed++);
        struct name_copy copy;
        struct bytes owner = coupon_fetch_owner(call->view, entry->coupon, &copy);
        if (owner.data)
            status = erasures_tell_tenant(call, user, owner);
    }
    return status;
}

hotshelf_status coupon_erase_user(struct call *call, struct bytes user)
{
    struct state *state = &call->writer->state;
    if (!shard_may_change(state, user)) /* the shard that serves the user counts it */
        return wallet_drop_user(call, user);
    hotshelf_status status = tell_owners(call, user);
    if (!status)
        status = lift_block(call, user, true);
    for (shm_ref wallet; !status && (wallet = wallet_of(state, user));)
        status =
            writer_emit(call, HEAP_DELETE, &wallet_erased,
                        &(struct wallet_erased){user, wallet_count_erasable(&state->heap, wallet)});
    return status;
}
