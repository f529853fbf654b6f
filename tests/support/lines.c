#include "support/lines.h"

#include "net/protocol/binary.h"

#include <stdio.h>
#include <stdlib.h>

/* Reserved beforehand, so that no injected allocation failure falls on a reply. */
#define REPLY_ROOM (256 * KIB)

void line_parse(struct line *line, const struct command_table *table, const char *text)
{
    size_t count = 0;
    for (const char *space = text; (space = strchr(space, ' ')); space++)
        count++;
    char *rest = line->text = strdup(text);
    line->values = calloc(count + 1, sizeof *line->values);
    INVARIANT(rest && line->values);
    const struct command *command = command_table_find_name(table, bytes_of(strsep(&rest, " ")));
    for (size_t i = 0; rest; i++)
        line->values[i] = hotshelf_arg(hotshelf_str(strsep(&rest, " ")));
    struct refusal refusal = {"there is no such command"};
    if (!command || command_bind(command, line->values, count, &line->request, &refusal)) {
        fprintf(stderr, "%s: %s\n", text, refusal.text);
        abort();
    }
}

void line_free(struct line *line)
{
    free(line->text);
    free(line->values);
    line->text = NULL;
    line->values = NULL;
}

struct reply answer_begin(struct answer *answer)
{
    buffer_rewind(&answer->frame, 0);
    INVARIANT(buffer_reserve(&answer->frame, REPLY_ROOM));
    binary_begin_reply(&answer->frame, 0);
    return (struct reply){&answer->frame, &binary_format};
}

const hotshelf_value *answer_decode(struct answer *answer)
{
    int error =
        binary_decode_reply(buffer_from(&answer->frame, 0), &(uint32_t){0}, &answer->values);
    INVARIANT(error == 0);
    return (const hotshelf_value *)answer->values.data;
}

void answer_free(struct answer *answer)
{
    buffer_free(&answer->frame);
    buffer_free(&answer->values);
}

bool answer_is(const hotshelf_value *value, const char *text)
{
    return value->type == HOTSHELF_BYTES &&
           bytes_equal((struct bytes){value->bytes.data, value->bytes.size}, bytes_of(text));
}

const hotshelf_value *answer_field(const hotshelf_value *map, const char *key)
{
    INVARIANT(map->type == HOTSHELF_MAP);
    for (size_t i = 0;; i++) {
        INVARIANT(i < map->list.count);
        if (answer_is(&map->list.items[2 * i], key))
            return &map->list.items[2 * i + 1];
    }
}
