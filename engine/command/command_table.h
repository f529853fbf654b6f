/* The command table: every group's rows, found by name or by opcode. */
#pragma once

#include "engine/command/command.h"

#define COMMAND_NAME_MAX 32
#define TABLE_GROUPS 9
#define TABLE_GROUP_ROWS 64
#define TABLE_NAME_SLOTS 512

struct command_table {
    const struct command_group *groups[TABLE_GROUPS];
    size_t group_count;
    const struct command *by_opcode[TABLE_GROUPS][TABLE_GROUP_ROWS];
    const struct command *by_name[TABLE_NAME_SLOTS];
};

/* Fills the table with the engine's commands. */
void command_table_init(struct command_table *table);
void command_table_add(struct command_table *table, const struct command_group *group);

/* Null if there is none. Names are found in any letter case. */
const struct command *command_table_find_name(const struct command_table *table, struct bytes name);
const struct command *command_table_find_opcode(const struct command_table *table, uint16_t opcode);

/* The command that an unknown name is most likely a slip for, or null if none is close. */
const struct command *command_table_nearest(const struct command_table *table, struct bytes name);

/* Refuses a name that is not in the table, and suggests the nearest. */
hotshelf_status command_table_refuse_unknown(const struct command_table *table, struct bytes name,
                                             struct refusal *refusal);
