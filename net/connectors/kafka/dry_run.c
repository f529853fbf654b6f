/* `hotshelf kafka in --dry-run`: prints what the lines of standard input would become. */
#include "engine/values/units.h"
#include "net/connectors/kafka/connector.h"
#include "net/connectors/mapping/translator.h"
#include "net/io/time.h"
#include "net/toolkit/json.h"

#include <stdio.h>

#define PLAIN_SIGNS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.:/+,@"

/* A word with any other sign is written as a JSON string, so that each is seen to be one. */
static void append_word(struct buffer *line, const hotshelf_value *word)
{
    bool is_plain = word->bytes.size > 0;
    for (size_t i = 0; is_plain && i < word->bytes.size; i++)
        is_plain = word->bytes.data[i] && strchr(PLAIN_SIGNS, word->bytes.data[i]);
    if (is_plain)
        buffer_append(line, word->bytes.data, word->bytes.size);
    else
        json_append(line, word);
}

/* Also checks the arguments, as the server would before it looks at any data. */
static bool print_command(const struct map *map, hotshelf_value *words, size_t count)
{
    struct buffer line = {0};
    for (size_t i = 0; i < count; i++) {
        append_word(&line, &words[i]);
        buffer_append(&line, i + 1 < count ? " " : "\n", 1);
    }
    fwrite(line.data, 1, line.size, stdout);
    buffer_free(&line);
    const struct command *command =
        command_table_find_name(&map->table, (struct bytes){words->bytes.data, words->bytes.size});
    struct refusal refusal;
    if (!command_bind(command, words + 1, count - 1, &(struct request){0}, &refusal))
        return true;
    printf("# a dead letter: %s\n", refusal.text);
    return false;
}

static bool print_message(struct translator *translator, const struct message *message,
                          struct resends *resends)
{
    if (translator_run(translator, message, resends)) {
        printf("# a dead letter: %s\n", translator->reason.text);
        return false;
    }
    if (translator->values == 0)
        puts(translator->resent_changes ? "# no command: it was sent before" : "# no command");
    g_autofree hotshelf_value *values = g_new(hotshelf_value, translator->values + 1);
    hotshelf_value *end = commands_to_values(buffer_from(&translator->commands, 0), UNSET, values);
    bool is_good = true;
    for (hotshelf_value *count = values; count < end; count += 1 + count->integer)
        is_good &= print_command(translator->map, count + 1, (size_t)count->integer);
    return is_good;
}

int kafka_dry_run(const struct connector *connector, const char *key)
{
    struct translator translator;
    translator_open(&translator, connector->map);
    struct resends resends = {connector->resend_window};
    struct message message = {
        .key = key ? bytes_of(key) : (struct bytes){0},
        .topic = bytes_of(connector->topics->len ? connector->topics->pdata[0] : "topic"),
        .time_ms = time_wall_ms()};
    bool is_good = true;
    char *line = NULL;
    size_t room = 0;
    for (ssize_t size; (size = getline(&line, &room, stdin)) >= 0;) {
        message.value = (struct bytes){line, (size_t)size};
        if (strspn(line, " \t\r\n") == (size_t)size)
            continue;
        is_good &= print_message(&translator, &message, &resends);
        message.offset++;
    }
    free(line);
    resends_clear(&resends);
    translator_close(&translator);
    return is_good ? CLI_OK : CLI_FAILED;
}
