#include "engine/command/command_table.h"

#include "engine/core/domain.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* By its two ends, in one letter case. */
static size_t first_slot(struct bytes name)
{
    const uint64_t small = UINT64_C(0x2020202020202020);
    size_t word = name.size >= 8 ? 8 : name.size >= 4 ? 4 : MIN(name.size, 1);
    uint64_t ends[2] = {0};
    bytes_copy(&ends[0], (struct bytes){name.data, word});
    bytes_copy(&ends[1], (struct bytes){name.data + name.size - word, word});
    ends[0] |= small;
    ends[1] |= small;
    return XXH3_64bits(ends, sizeof ends) % TABLE_NAME_SLOTS;
}

void command_table_add(struct command_table *table, const struct command_group *group)
{
    INVARIANT(table->group_count < TABLE_GROUPS);
    table->groups[table->group_count++] = group;
    for (size_t i = 0; i < group->count; i++) {
        const struct command *command = group->commands[i];
        size_t high = command->opcode >> 8;
        size_t low = command->opcode & 0xff;
        INVARIANT(high < TABLE_GROUPS && low < TABLE_GROUP_ROWS && !table->by_opcode[high][low]);
        INVARIANT(command->param_count <= PARAMS_MAX && strlen(command->name) <= COMMAND_NAME_MAX);
        bool has_keys = command->keys.first > 0 || command->keys.count_at > 0;
        INVARIANT(command->route && (command->route == ROUTE_KEYED) == has_keys);
        for (size_t j = 0; j < command->param_count && command->flags & COMMAND_READ; j++)
            INVARIANT(command->params[j].type != PARAM_TIME); /* see glib_text.c */
        table->by_opcode[high][low] = command;
        size_t slot = first_slot(bytes_of(command->name));
        while (table->by_name[slot])
            slot = (slot + 1) % TABLE_NAME_SLOTS;
        table->by_name[slot] = command;
    }
}

void command_table_init(struct command_table *table)
{
    *table = (struct command_table){0};
    for (size_t i = 0; i < DOMAINS; i++)
        command_table_add(table, domain_commands[i]);
}

const struct command *command_table_find_name(const struct command_table *table, struct bytes name)
{
    size_t slot = first_slot(name);
    while (table->by_name[slot] && !is_word(name, table->by_name[slot]->name))
        slot = (slot + 1) % TABLE_NAME_SLOTS;
    return table->by_name[slot];
}

const struct command *command_table_find_opcode(const struct command_table *table, uint16_t opcode)
{
    size_t high = opcode >> 8;
    size_t low = opcode & 0xff;
    return high < TABLE_GROUPS && low < TABLE_GROUP_ROWS ? table->by_opcode[high][low] : NULL;
}
