/* Lists the commands and facts of the event log for the rest of the engine. */
#include "engine/core/domain.h"
#include "engine/domains/events/commands/events_handlers.h"
#include "engine/domains/events/model/changes.h"
#include "engine/domains/events/model/events_checkpoint.h"
#include "engine/domains/events/model/events_memory.h"
#include "engine/domains/events/sharding/consumer_move.h"
#include "engine/domains/events/tasks/erasure_round.h"

static const struct command *const commands[] = {&events_read,   &events_ack,  &events_info,
                                                 &events_forget, &user_erase,  &mirror_begin,
                                                 &mirror_info,   &mirror_scan, &mirror_restored};

static void check(struct audit *audit, const struct root *root)
{
    const struct topics *topics = audit_claim(audit, root->topics, sizeof *topics);
    if (!topics)
        return;
    topics_check(audit, topics);
    consumers_check(audit, topics);
}

static const struct fact_type *const facts[] = {
    &consumer_moved,      &events_dropped, &events_retained, &user_erased,
    &erasure_round_ended, &mirror_begun,   &ids_restored};
static const struct task *const tasks[] = {&erasure_round_task};

const struct command_group events_commands = {.name = "events", COMMANDS(commands)};

const struct domain events_domain = {
    FACTS(facts),
    TASKS(tasks),
    .init = topics_init,
    .check = check,
    .saved = &events_saved_form,
    .private_size = sizeof(struct event_cache),
    .defrag = events_defrag,
    .sharded = &events_sharded_form,
    .rewound = erasures_rewound,
};
