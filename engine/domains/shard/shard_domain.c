/* Lists the commands, facts and tasks of shards for the rest of the engine. */
#include "engine/domains/shard/mirror_handover.h"
#include "engine/domains/shard/move_pages.h"
#include "engine/domains/shard/move_target.h"
#include "engine/domains/shard/shard_commands.h"
#include "engine/domains/shard/shard_storage.h"

static const struct command *const commands[] = {&shard_next,  &shard_deliver, &shard_join,
                                                 &shard_move,  &shard_info,    &shard_arrivals,
                                                 &shard_settle};

static const struct fact_type *const facts[] = {&shard_changed, &slots_changed, &move_ended,
                                                &slots_arrived, &ids_raised};

static const struct task *const tasks[] = {&move_deletion_task};

static void forget(struct state *state, uint64_t since)
{
    if (since > 0)
        return;
    transfer_end(state);
    sharding_destroy(state);
}

const struct command_group shard_commands = {.name = "shard", COMMANDS(commands)};

const struct domain shard_domain = {
    FACTS(facts),         TASKS(tasks),           .saved = &shard_saved_form,
    .check = shard_check, .defrag = shard_defrag, .forget = forget,
};
