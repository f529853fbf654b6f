/* Suggests the command that a mistyped name was meant to be. */
#include "engine/command/command_table.h"

#define EDITS_MAX 2
#define LETTERS_PER_EDIT 5 /* or GET, which Redis has, would be taken for a slip */

/*
 * How many letters must be added, dropped, changed or swapped with a neighbour to turn `typed` into
 * `name`, which is in capitals. Gives up with `most` + 1.
 */
static size_t count_edits(struct bytes typed, const char *name, size_t most)
{
    size_t size = strlen(name);
    if (size > typed.size + most || typed.size > size + most)
        return most + 1;
    uint8_t edits[COMMAND_NAME_MAX + 1][COMMAND_NAME_MAX + 1];
    for (size_t j = 0; j <= size; j++)
        edits[0][j] = (uint8_t)j;
    for (size_t i = 1; i <= typed.size; i++) {
        size_t fewest = edits[i][0] = (uint8_t)i;
        for (size_t j = 1; j <= size; j++) {
            size_t count = edits[i - 1][j - 1] + (size_t)(typed.data[i - 1] != name[j - 1]);
            count = MIN(count, MIN(edits[i - 1][j], edits[i][j - 1]) + 1U);
            if (i > 1 && j > 1 && typed.data[i - 1] == name[j - 2] &&
                typed.data[i - 2] == name[j - 1])
                count = MIN(count, edits[i - 2][j - 2] + 1U);
            edits[i][j] = (uint8_t)count;
            fewest = MIN(fewest, count);
        }
        if (fewest > most)
            return most + 1;
    }
    return edits[typed.size][size];
}

/* Finds the nearest, and a second that is as near. Those that there are not stay null. */
static void find_nearest(const struct command_table *table, struct bytes name,
                         const struct command *nearest[2])
{
    char capitals[COMMAND_NAME_MAX];
    if (name.size > sizeof capitals)
        return;
    for (size_t i = 0; i < name.size; i++)
        capitals[i] = (char)(name.data[i] - (name.data[i] >= 'a' && name.data[i] <= 'z' ? 32 : 0));
    size_t most = MIN((name.size + 1) / LETTERS_PER_EDIT, EDITS_MAX);
    for (size_t group = 0; group < table->group_count; group++) {
        for (size_t i = 0; i < table->groups[group]->count; i++) {
            const struct command *command = table->groups[group]->commands[i];
            size_t edits = count_edits((struct bytes){capitals, name.size}, command->name, most);
            if (edits < most || (edits == most && !nearest[0])) {
                most = edits;
                nearest[0] = command;
                nearest[1] = NULL;
            } else if (edits == most && !nearest[1]) {
                nearest[1] = command;
            }
        }
    }
}

const struct command *command_table_nearest(const struct command_table *table, struct bytes name)
{
    const struct command *nearest[2] = {0};
    find_nearest(table, name, nearest);
    return nearest[0];
}

hotshelf_status command_table_refuse_unknown(const struct command_table *table, struct bytes name,
                                             struct refusal *refusal)
{
    const struct command *nearest[2] = {0};
    find_nearest(table, name, nearest);
    if (!nearest[0])
        return refusal_set(refusal, HOTSHELF_ERR, "unknown command %s", QUOTE(name));
    return refusal_set(refusal, HOTSHELF_ERR, "unknown command %s; did you mean %s%s%s?",
                       QUOTE(name), nearest[0]->name, nearest[1] ? " or " : "",
                       nearest[1] ? nearest[1]->name : "");
}
