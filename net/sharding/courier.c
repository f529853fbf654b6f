#include "net/sharding/courier.h"

#include "net/io/time.h"
#include "net/sharding/map_edits.h"

#define NEXT_MAX_MS 10000
#define DELIVER_MAX_MS 3000
#define REST_MIN_MS 5
#define REST_MAX_MS 200
#define MAP_LOST_AFTER_MS 2000
#define TROUBLE_AFTER_MS 2000

struct courier {
    struct peers *peers;
    struct map_store *store;
    enum shard_channel channel;
    int64_t failing_since_ms; /* zero while all is well */
};

/* Begins the next request. What became of the last message is to be added. */
static void begin_next(struct courier *courier)
{
    peers_begin(courier->peers, shard_next.opcode);
    peers_add_text(courier->peers, bytes_of(shard_channel_words[courier->channel]));
    g_autoptr(shard_map) map = shard_mailbox_map(courier->store->mailbox);
    if (!map || time_steady_ms() - map->read_ms > MAP_LOST_AFTER_MS)
        peers_add_text(courier->peers, BYTES("NOMAP"));
}

static void note_success(struct courier *courier)
{
    if (courier->failing_since_ms)
        shard_mailbox_post_trouble(courier->store->mailbox, 1 + courier->channel, "");
    courier->failing_since_ms = 0;
}

/* Rests for longer as the failure lasts. */
static void note_failure(struct courier *courier, const char *what, const char *whom)
{
    struct shard_mailbox *mailbox = courier->store->mailbox;
    if (!courier->failing_since_ms)
        courier->failing_since_ms = time_steady_ms();
    int64_t failing_ms = time_steady_ms() - courier->failing_since_ms;
    struct failure trouble;
    fail(&trouble, 0, "%s%s: %s", what, whom, courier->peers->failure.text);
    if (failing_ms >= TROUBLE_AFTER_MS)
        shard_mailbox_post_trouble(mailbox, 1 + courier->channel, trouble.text);
    shard_mailbox_want_map(mailbox);
    shard_mailbox_sleep(mailbox, CLAMP(failing_ms, REST_MIN_MS, REST_MAX_MS));
}

static void deliver(struct courier *courier, int64_t to, const hotshelf_value *message)
{
    struct peers *peers = courier->peers;
    peers_begin(peers, shard_deliver.opcode);
    peers_add_text(peers, (struct bytes){message->bytes.data, message->bytes.size});
    const hotshelf_value *answer;
    int result = peers_call(peers, to, DELIVER_MAX_MS, &answer);
    if (result) {
        g_autoptr(shard_map) map = shard_mailbox_map(courier->store->mailbox);
        note_failure(courier, "cannot talk to shard ", map ? map->shards[to].name : "");
    } else {
        note_success(courier);
    }
    begin_next(courier);
    if (result) {
        peers_add_text(peers, BYTES("FAILED"));
        peers_add_text(peers, bytes_of(peers->failure.text));
    } else if (answer->type == HOTSHELF_BYTES) {
        peers_add_text(peers, BYTES("ANSWER"));
        peers_add_text(peers, (struct bytes){answer->bytes.data, answer->bytes.size});
    }
}

static void decide(struct courier *courier, const hotshelf_value *items)
{
    struct peers *peers = courier->peers;
    struct shard_status own = shard_mailbox_status(courier->store->mailbox);
    struct map_decision move = {own.state.cluster,
                                own.state.number,
                                items[DECIDE_ID].integer,
                                items[DECIDE_FIRST].integer,
                                items[DECIDE_LAST].integer,
                                items[DECIDE_TARGET].integer,
                                items[DECIDE_IS_READY].integer};
    int error = map_store_update(courier->store, map_decide, &move, &peers->failure);
    if (error)
        note_failure(courier, "cannot decide a move in etcd", "");
    begin_next(courier);
    if (error)
        return;
    peers_add_text(peers, move.has_moved ? BYTES("MOVED") : BYTES("KEPT"));
    peers_add_number(peers, move.id);
    if (move.has_moved)
        peers_add_number(peers, move.version);
}

/* A follower has no trouble to show, and no outcome to keep for when it leads again. */
static bool await_lead(struct courier *courier)
{
    struct shard_mailbox *mailbox = courier->store->mailbox;
    struct shard_status own = shard_mailbox_status(mailbox);
    if (own.leads && own.has_joined)
        return !mailbox->is_closed;
    note_success(courier);
    bool leads = shard_mailbox_await_lead(mailbox);
    begin_next(courier);
    return leads;
}

void courier_run(struct peers *peers, struct map_store *store, enum shard_channel channel)
{
    struct courier courier = {peers, store, channel};
    begin_next(&courier);
    while (await_lead(&courier)) {
        const hotshelf_value *next;
        if (peers_call(peers, PEERS_SELF, NEXT_MAX_MS, &next)) {
            note_failure(&courier, "cannot make a message", "");
            begin_next(&courier);
        } else if (next->type != HOTSHELF_LIST) {
            if (channel == CHANNEL_MOVE)
                note_success(&courier);
            begin_next(&courier);
        } else if (next->list.count == DECIDE_ITEMS) {
            decide(&courier, next->list.items);
        } else {
            deliver(&courier, next->list.items[NEXT_TO].integer, &next->list.items[NEXT_MESSAGE]);
        }
    }
}
