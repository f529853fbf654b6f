/* Lists the commands and facts of sources for the rest of the engine. */
#include "engine/domains/source/commands/source_handlers.h"
#include "engine/domains/source/model/source_storage.h"
#include "engine/domains/source/sharding/offset_move.h"

static const struct command *const commands[] = {
    &source_apply,  &source_seek,    &source_drop,   &source_get_offset,
    &source_info,   &source_list,    &source_reject, &source_letters,
    &source_replay, &source_discard, &source_ranges};

static const struct fact_type *const facts[] = {&source_created, &offset_moved,    &source_dropped,
                                                &letter_added,   &letter_extended, &letter_removed,
                                                &step_changed,   &letter_narrowed};

static void init(struct state *state)
{
    state_edit_root(state)->sources.name_offset = sizeof(struct source);
}

const struct command_group source_commands = {.name = "source", COMMANDS(commands)};

const struct domain source_domain = {
    FACTS(facts),
    .init = init,
    .check = sources_check,
    .saved = &sources_saved_form,
    .private_size = sizeof(struct command_table), /* for nested commands */
    .defrag = sources_defrag,
    .sharded = &source_sharded_form,
};
