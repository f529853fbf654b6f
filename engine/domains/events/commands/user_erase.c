/* USER.ERASE. */
#include "engine/core/domain.h"
#include "engine/domains/events/commands/events_handlers.h"
#include "engine/domains/events/model/erasures.h"
#include "engine/sharding/sharding.h"

static const struct param params[] = {
    {.name = "user", .type = PARAM_NAME, .help = "The user, who on boards is a member."},
};

static hotshelf_status erase(struct call *call)
{
    struct bytes user = call->request->args[0].text;
    const struct shard_state *shard = shard_of(&call->writer->state);
    if (shard && (shard->move.stage == MOVE_FROZEN || shard->move.stage == MOVE_CONFIRMED))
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
