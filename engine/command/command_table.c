#include "engine/command/command_table.h"

#include "engine/core/domain.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static size_t first_slot(struct bytes name)
{
    char folded[COMMAND_NAME_MAX] = {0};
    size_t size = MIN(name.size, sizeof folded);
    for (size_t i = 0; i < size; i++)
        folded[i] = (char)(name.data[i] | 0x20);
    return XXH3_64bits(folded, size) % TABLE_NAME_SLOTS;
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
        INVARIANT(command->route && (command->route == ROUTE_KEYED) == (command->keys.first > 0));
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
