/* The input is a map, a zero byte, and messages, one to a line. Each is also its own key. */
#include "fuzz/fuzz.h"
#include "net/connectors/mapping/translator.h"

/* Whatever a message holds, each command is a rule's, with as many words as the rule has. */
static void check_commands(const struct translator *translator)
{
    g_autofree hotshelf_value *values = g_new(hotshelf_value, translator->values + 1);
    hotshelf_value *end = commands_to_values(buffer_from(&translator->commands, 0), 7, values);
    INVARIANT(end == values + translator->values);
    const struct map *map = translator->map;
    for (hotshelf_value *at = values; at < end; at += 2 + at[1].integer) {
        const struct command *command = command_table_find_name(
            &map->table, (struct bytes){at[2].bytes.data, at[2].bytes.size});
        bool has_rule = false;
        for (guint i = 0; i < map->rules->len; i++) {
            const struct map_rule *rule = &g_array_index(map->rules, struct map_rule, i);
            has_rule |= rule->command == command && rule->words == at[1].integer;
        }
        INVARIANT(has_rule);
    }
}

static struct bytes take_until(struct bytes *input, char separator)
{
    const char *end = input->size > 0 ? memchr(input->data, separator, input->size) : NULL;
    struct bytes part = {input->data, end ? (size_t)(end - input->data) : input->size};
    size_t taken = part.size + (end != NULL);
    *input = (struct bytes){input->data + taken, input->size - taken};
    return part;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = {(const char *)data, size};
    struct failure failure = {""};
    struct map *map = map_parse(take_until(&input, 0), &failure);
    INVARIANT(!map == (failure.text[0] != 0));
    if (!map)
        return 0;
    struct translator translator;
    translator_open(&translator, map);
    struct resends resends = {.window = 2};
    for (struct message message = {.topic = BYTES("t")}; input.size > 0; message.offset++) {
        message.key = message.value = take_until(&input, '\n');
        if (translator_run(&translator, &message, &resends) == TRANSLATED)
            check_commands(&translator);
    }
    resends_clear(&resends);
    translator_close(&translator);
    map_free(map);
    return 0;
}
