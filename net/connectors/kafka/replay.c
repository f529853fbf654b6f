/*
 * `hotshelf kafka replay`, which needs no Kafka. On one server, SOURCE.REPLAY does it in a step.
 *
 * On shards, a letter's commands may be for any of them. So it is sent through the lanes once more,
 * as a message of the partition "replay", whose offsets see to it that each part applies once. One
 * letter is replayed at a time. Its *ticket* is the message's offset, which is above all earlier
 * ones and says which letter it is. The offset of the catalog's slot says how far that has come:
 *
 *     ticket: taken, by compare-and-set    + 1: the catalog has its part    + 2: the letter is gone
 */
#include "net/connectors/kafka/letters.h"
#include "net/connectors/kafka/offsets.h"
#include "net/io/time.h"
#include "net/toolkit/decoded.h"
#include "net/toolkit/words.h"

#include <inttypes.h>

#define PARTITION "replay"
#define STUCK_MS 15000 /* which outlasts a failover */
#define PASSING_MS 3000

/* From a ticket's low end: its stage, the letter's id, its shard's number, and a count. */
#define STAGES INT64_C(4)
#define STAGE_CLOSED 2
#define PER_SHARD (STAGES * (LETTER_ID_GIVEN_MAX + INT64_C(1)))
#define PER_COUNT (PER_SHARD * SHARDS_MAX)

struct replay {
    struct connector *connector;
    struct translator translator;
    struct sink sink;
    bool is_whole;       /* a letter for a part of its message gets all the map's commands too */
    int64_t patience_ms; /* for a connector to pass a letter's message; spent at the first miss */
    size_t replayed, failed;
};

/* Says why the letter is not replayed, and returns false. */
static bool refuse(const struct replay *replay, struct letter_id letter, const char *cause)
{
    const char *shard = servers_name(&replay->connector->servers, letter.server);
    cli_error(CLI_FAILED, "dead letter %" PRId64 "%s%s: %s", letter.id, shard ? " of shard " : "",
              shard ? shard : "", cause);
    return false;
}

static bool refuse_missing(struct letter_id letter)
{
    cli_error(CLI_FAILED, "there is no dead letter %" PRId64, letter.id);
    return false;
}

static bool replay_in_a_step(struct replay *replay, struct letter_id id)
{
    struct connector *connector = replay->connector;
    struct translator *translator = &replay->translator;
    const hotshelf_value *letter = letters_find(connector, id);
    if (!letter)
        return refuse_missing(id);
    struct message message = letters_message(letter);
    if (translator_run(translator, &message, NULL) != TRANSLATED)
        return refuse(replay, id, translator->reason.text);
    g_autofree hotshelf_value *args = g_new(hotshelf_value, 2 + translator->values);
    args[0] = typed_word(connector->name);
    args[1] = hotshelf_arg_integer(id.id);
    hotshelf_value *end =
        commands_to_values(buffer_from(&translator->commands, 0), UNSET, args + 2);
    return !servers_call(&connector->servers, 0, "SOURCE.REPLAY", args, (size_t)(end - args),
                         NULL) ||
           refuse(replay, id, connector_message(connector));
}

/* On shards */

static _Noreturn void give_up(const struct replay *replay)
{
    exit(cli_error(CLI_FAILED, "%s. Run this again: what has been applied is not applied twice",
                   connector_message(replay->connector)));
}

static int64_t read_stage(struct replay *replay)
{
    const struct servers *servers = &replay->connector->servers;
    const hotshelf_value args[] = {typed_word(replay->connector->name), typed_word(PARTITION)};
    const hotshelf_value *reply;
    if (servers_insist(servers, servers->router->map.catalog, "SOURCE.RANGES", args, 2, &reply))
        give_up(replay);
    hotshelf_items ranges = typed_list(reply);
    return decoded_integer(ranges.count ? &ranges.items[ranges.count - 1] : NULL, "offset");
}

/* False if another process has changed it meanwhile. */
static bool change_stage(struct replay *replay, int64_t from, int64_t to)
{
    const struct servers *servers = &replay->connector->servers;
    hotshelf_value catalog = hotshelf_arg_integer(CATALOG_SLOT);
    const hotshelf_value args[] = {typed_word(replay->connector->name),
                                   typed_word(PARTITION),
                                   hotshelf_arg_integer(from),
                                   hotshelf_arg_integer(to),
                                   typed_word("SLOTS"),
                                   catalog,
                                   catalog};
    int result = servers_insist(servers, servers->router->map.catalog, "SOURCE.APPLY", args,
                                COUNT_OF(args), &(const hotshelf_value *){NULL});
    if (result && result != HOTSHELF_CONFLICT)
        give_up(replay);
    return result == 0;
}

/* A letter's own copy of what it has become. */
typedef struct parcel {
    struct pending *pending;
    char *partition, *key, *value;
    bool is_whole; /* the letter stands for all of its message */
} parcel_auto;

static void parcel_clear(struct parcel *parcel)
{
    g_clear_pointer(&parcel->pending, pending_free);
    g_free(parcel->partition);
    g_free(parcel->key);
    g_free(parcel->value);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(parcel_auto, parcel_clear)

static char *keep(struct bytes *bytes)
{
    char *copy = bytes->data ? g_malloc0(bytes->size + 1) : NULL;
    if (copy)
        bytes_copy(copy, *bytes);
    bytes->data = copy;
    return copy;
}

/* Returns null, or why today's map cannot replay the letter. */
static const char *prepare(struct replay *replay, const hotshelf_value *letter,
                           struct parcel *parcel)
{
    struct message message = letters_message(letter);
    if (translator_run(&replay->translator, &message, NULL) != TRANSLATED)
        return replay->translator.reason.text;
    struct bytes partition = decoded_text(letter, "partition");
    message.topic.data = parcel->partition = keep(&partition);
    parcel->key = keep(&message.key);
    parcel->value = keep(&message.value);
    struct pending *pending = parcel->pending =
        pending_new(&message, NULL, &replay->translator, TRANSLATED, true);
    if (pending_route(pending, replay->connector->map, replay->sink.scratch))
        return pending->reason;
    const hotshelf_value *part = hotshelf_field(letter, "part");
    parcel->is_whole = !part;
    if (!part || replay->is_whole)
        return NULL;
    pending->wanted = (struct slot_range){(uint16_t)decoded_integer(part, "first"),
                                          (uint16_t)decoded_integer(part, "last")};
    if (pending_mark_others(pending, pending->wanted) == decoded_integer(part, "mark"))
        return NULL;
    return "it stands for a part of its message, and this map changes the keys of the other "
           "parts; give a map of only the commands that are lacking, and --whole";
}

/* Whether the letter's own partition has a slot that could still take the message from Kafka. */
static bool is_half_passed(struct replay *replay, const char *partition, int64_t offset)
{
    struct sink *sink = &replay->sink;
    struct backlog *backlog = backlog_new("", 0, partition, &sink->totals);
    g_ptr_array_add(sink->backlogs, backlog);
    int64_t start_ms = time_steady_ms();
    bool is_half;
    for (;; g_usleep(10000)) {
        int64_t waited_ms = time_steady_ms() - start_ms;
        bool is_read = offsets_read(sink) != OFFSETS_UNREAD;
        if (!is_read && waited_ms > STUCK_MS)
            give_up(replay);
        is_half = is_read && backlog_is_half_past(backlog, offset);
        if (is_read && (!is_half || waited_ms > replay->patience_ms))
            break;
    }
    replay->patience_ms = is_half ? 0 : replay->patience_ms;
    g_ptr_array_set_size(sink->backlogs, 0);
    return is_half;
}

/* Brings every lane past the ticket. Returns whether no part has become a dead letter again. */
static bool send_parts(struct replay *replay, struct parcel *parcel, int64_t ticket)
{
    struct sink *sink = &replay->sink;
    const struct connector_metrics *metrics = &replay->connector->metrics;
    int64_t dead = metrics->counts[COUNT_DEAD];
    struct backlog *backlog = backlog_new("", 0, PARTITION, &sink->totals);
    backlog->origin = parcel->partition;
    backlog->fetched = ticket + 1;
    parcel->pending->offset = ticket;
    backlog_add(backlog, g_steal_pointer(&parcel->pending));
    g_ptr_array_add(sink->backlogs, backlog);
    sink->is_in_doubt = false;
    offsets_read(sink);
    for (int64_t end_ms = time_steady_ms() + STUCK_MS; backlog->stored <= ticket;) {
        if (time_steady_ms() > end_ms)
            give_up(replay);
        if (sink->is_in_doubt)
            offsets_read(sink);
        else if (sink_send(sink) == 0)
            g_usleep(1000); /* a lane waits for a retry */
        sink_receive(sink, 0);
    }
    g_ptr_array_set_size(sink->backlogs, 0);
    return metrics->counts[COUNT_DEAD] == dead;
}

static void close_ticket(struct replay *replay, struct letter_id id, int64_t ticket)
{
    const struct servers *servers = &replay->connector->servers;
    const hotshelf_value args[] = {typed_word(replay->connector->name),
                                   hotshelf_arg_integer(id.id)};
    if (letters_find(replay->connector, id) &&
        servers_insist(servers, id.server, "SOURCE.DISCARD", args, COUNT_OF(args),
                       &(const hotshelf_value *){NULL}))
        give_up(replay);
    int64_t stage = read_stage(replay);
    if (stage < ticket + STAGE_CLOSED)
        change_stage(replay, stage, ticket + STAGE_CLOSED);
}

static void count(struct replay *replay, bool is_replayed)
{
    ++*(is_replayed ? &replay->replayed : &replay->failed);
}

/* Finishes a replay that another process has begun, and says which letter that was. */
static struct letter_id finish_ticket(struct replay *replay, int64_t ticket)
{
    struct connector *connector = replay->connector;
    struct letter_id id = {
        slot_map_find_number(&connector->servers.router->map, ticket % PER_COUNT / PER_SHARD),
        ticket % PER_SHARD / STAGES};
    if (id.server == NO_SHARD || id.id == 0)
        exit(cli_error(CLI_FAILED, "the offset of partition " PARTITION " is not of a replay"));
    const hotshelf_value *letter = letters_find(connector, id);
    g_auto(parcel_auto) parcel = {0};
    const char *cause = letter ? prepare(replay, letter, &parcel) : NULL;
    if (cause) {
        refuse(replay, id, cause);
        exit(cli_error(CLI_FAILED, "its replay has begun, so it must end before any other; give "
                                   "the map that it began with, or SOURCE.DISCARD it"));
    }
    if (letter)
        count(replay, send_parts(replay, &parcel, ticket));
    close_ticket(replay, id, ticket);
    return id;
}

static bool is_open(int64_t stage)
{
    return stage > 0 && stage % STAGES != STAGE_CLOSED;
}

/* The letter is read after the last ticket has closed, so no other process has replayed it. */
static void replay_in_lanes(struct replay *replay, struct letter_id id)
{
    const struct slot_map *map = &replay->connector->servers.router->map;
    for (;;) {
        int64_t stage = read_stage(replay);
        if (is_open(stage)) {
            struct letter_id finished = finish_ticket(replay, stage - stage % STAGES);
            if (finished.server == id.server && finished.id == id.id)
                return;
            continue;
        }
        const hotshelf_value *letter = letters_find(replay->connector, id);
        g_auto(parcel_auto) parcel = {0};
        const char *cause = letter ? prepare(replay, letter, &parcel) : NULL;
        if (!cause && (id.id > LETTER_ID_GIVEN_MAX || stage >= INT64_MAX - 2 * PER_COUNT))
            cause = "the source has had too many dead letters";
        if (letter && !cause && parcel.is_whole &&
            is_half_passed(replay, parcel.partition, parcel.pending->message.offset))
            cause = "some slots have yet to pass its message; let `kafka in` run first";
        if (!letter || cause) {
            count(replay, letter ? refuse(replay, id, cause) : refuse_missing(id));
            return;
        }
        int64_t ticket = (stage / PER_COUNT + 1) * PER_COUNT +
                         map->shards[id.server].number * PER_SHARD + id.id * STAGES;
        if (change_stage(replay, stage, ticket)) {
            count(replay, send_parts(replay, &parcel, ticket));
            close_ticket(replay, id, ticket);
            return;
        }
    }
}

int kafka_replay(struct connector *connector, const char *shard, const GArray *ids, bool is_whole)
{
    connector_connect(connector);
    struct replay replay = {connector, .is_whole = is_whole, .patience_ms = PASSING_MS};
    translator_open(&replay.translator, connector->map);
    sink_open(&replay.sink, connector);
    g_autoptr(GArray) all = ids->len ? NULL : letters_list(connector, shard);
    for (guint i = 0; i < (all ? all : ids)->len; i++) {
        struct letter_id id = all ? g_array_index(all, struct letter_id, i)
                                  : (struct letter_id){letters_server(connector, shard),
                                                       g_array_index(ids, int64_t, i)};
        if (connector->servers.router)
            replay_in_lanes(&replay, id);
        else
            count(&replay, replay_in_a_step(&replay, id));
    }
    sink_close(&replay.sink);
    translator_close(&replay.translator);
    printf("{\"replayed\":%zu,\"failed\":%zu}\n", replay.replayed, replay.failed);
    return replay.failed > 0 ? CLI_FAILED : CLI_OK;
}
