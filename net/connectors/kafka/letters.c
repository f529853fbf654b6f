#include "net/connectors/kafka/letters.h"

#include "net/toolkit/decoded.h"
#include "net/toolkit/json.h"
#include "net/toolkit/words.h"

const hotshelf_value *letters_next(struct connector *connector, size_t server, int64_t after)
{
    const struct servers *servers = &connector->servers;
    const hotshelf_value args[] = {typed_word(connector->name), typed_word("AFTER"),
                                   hotshelf_arg_integer(after), typed_word("COUNT"),
                                   hotshelf_arg_integer(1)};
    const hotshelf_value *letters;
    int status = servers_insist(servers, server, "SOURCE.LETTERS", args, COUNT_OF(args), &letters);
    /* The catalog's shard has every source. Another has it once it has had slots. */
    if (status == HOTSHELF_NOT_FOUND && servers->router && server != servers->router->map.catalog)
        return NULL;
    if (status)
        exit(cli_error(status > 0 ? CLI_FAILED : CLI_UNUSABLE, "%s", connector_message(connector)));
    return letters->list.count > 0 ? letters->list.items : NULL;
}

const hotshelf_value *letters_find(struct connector *connector, struct letter_id letter)
{
    if (!servers_is_worth_asking(&connector->servers, letter.server))
        return NULL;
    const hotshelf_value *next = letters_next(connector, letter.server, letter.id - 1);
    return next && decoded_integer(next, "id") == letter.id ? next : NULL;
}

struct message letters_message(const hotshelf_value *letter)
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

size_t letters_server(const struct connector *connector, const char *shard)
{
    const struct router *router = connector->servers.router;
    if (!router && shard)
        exit(cli_error(CLI_UNUSABLE, "--shard is for a sharded cluster, and this is none"));
    if (router && !shard)
        exit(cli_error(CLI_UNUSABLE, "each shard has its own ids, so ids need a --shard"));
    size_t server = router ? slot_map_find_name(&router->map, bytes_of(shard)) : 0;
    if (server == NO_SHARD)
        exit(cli_error(CLI_UNUSABLE, "there is no shard %s", QUOTE(bytes_of(shard))));
    return server;
}

typedef void letter_visitor(void *context, struct letter_id id, const hotshelf_value *letter);

static void visit_all(struct connector *connector, const char *shard, letter_visitor *visit,
                      void *context)
{
    for (size_t server = 0; server < servers_count(&connector->servers); server++) {
        if (shard ? server != letters_server(connector, shard)
                  : !servers_is_worth_asking(&connector->servers, server))
            continue;
        const hotshelf_value *letter;
        for (int64_t id = 0; (letter = letters_next(connector, server, id));) {
            id = decoded_integer(letter, "id");
            visit(context, (struct letter_id){server, id}, letter);
        }
    }
}

static void add_id(void *ids, struct letter_id id, const hotshelf_value *letter)
{
    (void)letter;
    g_array_append_val(ids, id);
}

GArray *letters_list(struct connector *connector, const char *shard)
{
    GArray *ids = g_array_new(false, false, sizeof(struct letter_id));
    visit_all(connector, shard, add_id, ids);
    return ids;
}

static void print_letter(void *context, struct letter_id id, const hotshelf_value *letter)
{
    const char *shard = servers_name(&((const struct connector *)context)->servers, id.server);
    size_t count = 2 * letter->list.count;
    hotshelf_value *fields = g_new(hotshelf_value, count + 2);
    memcpy(fields, letter->list.items, count * sizeof *fields);
    hotshelf_value whole = {HOTSHELF_MAP, {.list = {fields, letter->list.count + (shard != NULL)}}};
    fields[count] = typed_word("shard");
    fields[count + 1] = typed_word(shard ? shard : "");
    if (!json_print(&whole))
        exit(cli_error(CLI_UNUSABLE, "cannot write to standard output"));
    g_free(fields);
}

int kafka_letters(struct connector *connector, const char *shard)
{
    connector_connect(connector);
    visit_all(connector, shard, print_letter, connector);
    return CLI_OK;
}
