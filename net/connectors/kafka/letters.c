/* `hotshelf kafka letters` and `replay`. Neither needs Kafka. */
#include "net/connectors/kafka/connector.h"
#include "net/connectors/mapping/translator.h"
#include "net/toolkit/decoded.h"
#include "net/toolkit/json.h"
#include "net/toolkit/words.h"

#include <inttypes.h>

/* The first letter after that id, which lasts until the next call; or null. Exits on a failure. */
static const hotshelf_value *next_letter(struct connector *connector, int64_t after)
{
    const hotshelf_value args[] = {typed_word(connector->name), typed_word("AFTER"),
                                   hotshelf_arg_integer(after), typed_word("COUNT"),
                                   hotshelf_arg_integer(1)};
    const hotshelf_value *letters;
    int status = hotshelf_call(connector->handle, "SOURCE.LETTERS", args, COUNT_OF(args), &letters);
    if (status)
        exit(cli_error(status > 0 ? CLI_FAILED : CLI_UNUSABLE, "%s",
                       hotshelf_message(connector->handle)));
    return letters->list.count > 0 ? letters->list.items : NULL;
}

int kafka_letters(struct connector *connector)
{
    connector->handle = cli_target_open_unsharded(&connector->target, "kafka");
    for (const hotshelf_value *letter = next_letter(connector, 0); letter;
         letter = next_letter(connector, decoded_integer(letter, "id")))
        if (!json_print(letter))
            return cli_error(CLI_UNUSABLE, "cannot write to standard output");
    return CLI_OK;
}

static struct message message_of(const hotshelf_value *letter)
{
    struct bytes name = decoded_text(letter, "partition");
    const char *slash = name.data ? memrchr(name.data, '/', name.size) : NULL;
    size_t topic_size = slash ? (size_t)(slash - name.data) : name.size;
    int64_t time_ms = decoded_integer(letter, "time");
    struct message message = {
        decoded_text(letter, "key"),       decoded_text(letter, "value"),
        {name.data, topic_size},           UNSET,
        decoded_integer(letter, "offset"), time_ms == HOTSHELF_NO_TIME ? UNSET : time_ms};
    if (slash)
        parse_integer((struct bytes){slash + 1, name.size - topic_size - 1}, &message.partition);
    return message;
}

/* Returns whether the letter has gone. */
static bool replay(struct connector *connector, struct translator *translator,
                   const hotshelf_value *letter)
{
    int64_t id = decoded_integer(letter, "id");
    struct message message = message_of(letter);
    const char *cause = translator->reason.text;
    if (translator_run(translator, &message, NULL) == TRANSLATED) {
        g_autofree hotshelf_value *args = g_new(hotshelf_value, 2 + translator->values);
        args[0] = typed_word(connector->name);
        args[1] = hotshelf_arg_integer(id);
        hotshelf_value *end =
            commands_to_values(buffer_from(&translator->commands, 0), UNSET, args + 2);
        if (!hotshelf_call(connector->handle, "SOURCE.REPLAY", args, (size_t)(end - args), NULL))
            return true;
        cause = hotshelf_message(connector->handle);
    }
    cli_error(CLI_FAILED, "dead letter %" PRId64 ": %s", id, cause);
    return false;
}

int kafka_replay(struct connector *connector, const GArray *ids)
{
    connector->handle = cli_target_open_unsharded(&connector->target, "kafka");
    struct translator translator;
    translator_open(&translator, connector->map);
    size_t replayed = 0, failed = 0;
    for (int64_t id = 0; ids->len == 0 || replayed + failed < ids->len;) {
        int64_t wanted = ids->len ? g_array_index(ids, int64_t, replayed + failed) : 0;
        const hotshelf_value *letter = next_letter(connector, wanted ? wanted - 1 : id);
        if (!letter && !wanted)
            break;
        id = letter ? decoded_integer(letter, "id") : 0;
        bool is_missing = !letter || (wanted && id != wanted);
        if (is_missing)
            cli_error(CLI_FAILED, "there is no dead letter %" PRId64, wanted);
        ++*(!is_missing && replay(connector, &translator, letter) ? &replayed : &failed);
    }
    translator_close(&translator);
    printf("{\"replayed\":%zu,\"failed\":%zu}\n", replayed, failed);
    return failed > 0 ? CLI_FAILED : CLI_OK;
}
