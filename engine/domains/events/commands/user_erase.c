/* USER.ERASE. */
#include "engine/core/domain.h"
#include "engine/domains/events/commands/events_handlers.h"
#include "engine/domains/events/model/erasures.h"
#include "engine/sharding/sharding.h"

static const struct param params[] = {
    {.name = "user", .type = PARAM_NAME, .help = "The user, who on boards is a member."},
};

/* The source would not know that the user's copy is gone, and so no shard would count its grants.
 */
static bool must_await_move(const struct move *move, struct bytes user)
{
    return move->stage == MOVE_FROZEN || move->stage == MOVE_CONFIRMED ||
           (move->stage == MOVE_IMPORTING && slot_range_has(move_range(move), hash_slot_of(user)));
}

static hotshelf_status erase(struct call *call)
{
    struct bytes user = call->request->args[0].text;
    const struct shard_state *shard = shard_of(&call->writer->state);
    if (shard && must_await_move(&shard->move, user))
        return sharding_stall_for_move(call);
    hotshelf_status status = erasures_announce(call, user);
    for (size_t i = 0; i < DOMAINS && !status; i++)
        if (state_domains[i]->erase_user)
            status = state_domains[i]->erase_user(call, user);
    return status ? status : reply_ok(call->reply);
}

const struct command user_erase = {
    .name = "USER.ERASE",
    .opcode = 0x0605,
    .flags = COMMAND_WRITE | COMMAND_ADMIN | COMMAND_SAVEPOINT,
    .route = ROUTE_BROADCAST,
    PARAMS(params),
    .run = WRITER_ONLY(erase),
    .help =
        "Removes a person from todos, coupons, boards and events, and within a day from all files.",
    .example = "USER.ERASE eve",
};
