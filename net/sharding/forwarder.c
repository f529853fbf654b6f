#include "net/sharding/forwarder.h"

#include "net/io/time.h"
#include "net/protocol/binary.h"
#include "net/protocol/opcodes.h"
#include "net/sharding/map_edits.h"

#include <errno.h>

#define GREETING_MAX_MS 1000
#define WRITE_MAX_MS 60000    /* a large scope may take long; a lost leader is noticed sooner */
#define EMERGENCY_MAX_MS 4000 /* which outlasts the catalog's wait for a shard that is down */
#define PAUSE_MAX_MS 1000
#define SEEK_MAX_MS 2000 /* for a leader that takes the request */
#define SEEK_EVERY_MS 50
#define QUEUED_MAX_MS 5000
#define BROADCASTS_MAX 5

struct forwarder {
    struct peers *peers;
    struct map_store *store;
    struct errand *errand;
    struct reply reply;
};

/* Returns as peers_call() does. */
static int ask(struct forwarder *forwarder, int64_t shard, int timeout_ms)
{
    struct peers *peers = forwarder->peers;
    const struct errand *errand = forwarder->errand;
    const hotshelf_value *reply;
    peers_begin(peers, OPCODE_SHARD_FORWARD);
    peers_add_text(peers, bytes_of(errand->tenant));
    peers_add_number(peers, errand->rights);
    if (peers_call(peers, shard, GREETING_MAX_MS, &reply))
        return PEERS_NOT_SENT;
    buffer_rewind(&peers->request, 0);
    buffer_append(&peers->request, errand->request.data, errand->request.size);
    /* On a new connection it would run with this node's own rights. */
    return peers_call_on(peers, shard, timeout_ms, &reply);
}

/* Whether it has not run, for a reason that is no fault of the request's. */
static bool is_turned_away(int result)
{
    return result == PEERS_NOT_SENT || result == HOTSHELF_READONLY || result == HOTSHELF_LOADING ||
           result == HOTSHELF_CLUSTERDOWN;
}

static int ask_until_taken(struct forwarder *forwarder, int64_t shard)
{
    struct shard_mailbox *mailbox = forwarder->store->mailbox;
    for (;;) {
        int result = ask(forwarder, shard, WRITE_MAX_MS);
        if (!is_turned_away(result) || time_steady_ms() - forwarder->errand->made_ms >= SEEK_MAX_MS)
            return result;
        shard_mailbox_want_map(mailbox);
        if (!shard_mailbox_sleep(mailbox, SEEK_EVERY_MS))
            return result;
    }
}

/* Each of these three replaces any earlier reply. */

static struct reply *begin_reply(struct forwarder *forwarder)
{
    buffer_rewind(forwarder->reply.out, 0);
    binary_begin_reply(forwarder->reply.out, 0);
    return &forwarder->reply;
}

static void relay_reply(struct forwarder *forwarder)
{
    const struct buffer *frame = &forwarder->peers->frame;
    buffer_rewind(forwarder->reply.out, 0);
    buffer_append(forwarder->reply.out, frame->data, frame->size);
}

static void refuse(struct forwarder *forwarder, hotshelf_status status, const char *what)
{
    struct refusal refusal;
    refusal_set(&refusal, status, "%s: %s", what, forwarder->peers->failure.text);
    reply_error(begin_reply(forwarder), refusal.text);
}

static void write_catalog(struct forwarder *forwarder, const struct shard_map *map)
{
    int result = ask_until_taken(forwarder, map->catalog);
    if (is_turned_away(result))
        refuse(forwarder, HOTSHELF_CLUSTERDOWN, "the catalog's shard is out of reach");
    else if (result < 0)
        errand_reply_incomplete(begin_reply(forwarder), map, shard_map_in_use(map));
    else
        relay_reply(forwarder);
}

/* Whether the shard has run it, and has taken it or found fault with the request itself. */
static bool is_verdict(int result)
{
    return result >= 0 && !is_turned_away(result) && result != HOTSHELF_TRYAGAIN &&
           result != HOTSHELF_INCOMPLETE;
}

/* Those that are known to be up go first, so that no timeout holds them back. */
static void pause_each(struct forwarder *forwarder, const struct shard_map *map, uint64_t lacking,
                       bool is_taken)
{
    uint64_t to_ask = lacking & ~(UINT64_C(1) << map->catalog);
    bool is_refused = false;
    for (int64_t turn = 0; turn < INT64_C(2) * SHARDS_MAX; turn++) {
        int64_t shard = turn % SHARDS_MAX;
        if (!(to_ask >> shard & 1) || map->shards[shard].is_led != (turn < SHARDS_MAX))
            continue;
        int result = ask(forwarder, shard, PAUSE_MAX_MS);
        if (result == 0)
            lacking &= ~(UINT64_C(1) << shard);
        if (is_verdict(result))
            relay_reply(forwarder);
        is_taken |= result == 0;
        is_refused |= result && is_verdict(result);
    }
    if (lacking && (is_taken || !is_refused))
        errand_reply_incomplete(begin_reply(forwarder), map, lacking);
}

static void pause_everywhere(struct forwarder *forwarder, const struct shard_map *map)
{
    int result = map->shards[map->catalog].is_led ? ask(forwarder, map->catalog, EMERGENCY_MAX_MS)
                                                  : PEERS_NOT_SENT;
    uint64_t lacking = shard_map_in_use(map) | UINT64_C(1) << map->catalog;
    uint64_t others = lacking & ~(UINT64_C(1) << map->catalog);
    bool is_taken = result == HOTSHELF_INCOMPLETE && others &&
                    errand_names_shards(forwarder->peers->failure.text);
    if (is_verdict(result))
        relay_reply(forwarder);
    else
        pause_each(forwarder, map, is_taken ? others : lacking, is_taken);
}

/* Returns the shards that may lack it, or none after a refusal. */
static uint64_t ask_each(struct forwarder *forwarder, const struct shard_map *map)
{
    uint64_t lacking = shard_map_in_use(map);
    bool is_taken = false;
    for (int64_t shard = 0; shard < SHARDS_MAX; shard++) {
        if (!(lacking >> shard & 1))
            continue;
        int result = ask_until_taken(forwarder, shard);
        if (is_verdict(result))
            relay_reply(forwarder);
        if (result && is_verdict(result) && !is_taken)
            return 0;
        if (result == 0)
            lacking &= ~(UINT64_C(1) << shard);
        is_taken |= result == 0;
    }
    return lacking;
}

/* A key could slip through by moving to a shard that has had its turn, which changes the map. */
static void broadcast(struct forwarder *forwarder)
{
    int64_t version = 0;
    for (int round = 0; round <= BROADCASTS_MAX; round++) {
        if (map_store_update(forwarder->store, NULL, NULL, &forwarder->peers->failure)) {
            refuse(forwarder, round ? HOTSHELF_INCOMPLETE : HOTSHELF_CLUSTERDOWN,
                   "it is safe to repeat this; the map cannot be read");
            return;
        }
        g_autoptr(shard_map) map = shard_mailbox_map(forwarder->store->mailbox);
        if (map->version == version && round > 0)
            return;
        version = map->version;
        uint64_t lacking = round < BROADCASTS_MAX && version ? ask_each(forwarder, map) : 1;
        if (lacking) {
            errand_reply_incomplete(begin_reply(forwarder), map, lacking);
            return;
        }
    }
}

/*
 * In an outage, errands may come faster than they time out. One whose client has long given up
 * could then undo a later write. A pause is wanted however late it is.
 */
static bool is_overdue(const struct errand *errand)
{
    return errand->kind != ERRAND_EMERGENCY && time_steady_ms() - errand->made_ms > QUEUED_MAX_MS;
}

static void carry_out(struct forwarder *forwarder)
{
    struct shard_mailbox *mailbox = forwarder->store->mailbox;
    enum errand_kind kind = forwarder->errand->kind;
    g_autoptr(shard_map) map = shard_mailbox_map(mailbox);
    if (!map || map->version == 0) {
        reply_error(begin_reply(forwarder), "CLUSTERDOWN this node has found no map in etcd yet");
    } else if (forwarder->errand->request.failed) {
        reply_error(begin_reply(forwarder), "OOM there is no memory to pass the request on in");
    } else if (is_overdue(forwarder->errand)) {
        reply_error(begin_reply(forwarder),
                    "TRYAGAIN earlier requests still wait for other shards");
    } else if (kind == ERRAND_CATALOG) {
        write_catalog(forwarder, map);
    } else if (kind == ERRAND_EMERGENCY) {
        pause_everywhere(forwarder, map);
    } else if (kind == ERRAND_BROADCAST) {
        broadcast(forwarder);
    } else if (map_store_update(forwarder->store, map_drain,
                                &(struct map_drain){mailbox->name, kind == ERRAND_DRAIN},
                                &forwarder->peers->failure)) {
        refuse(forwarder, HOTSHELF_CLUSTERDOWN, "the map may not have been changed");
    } else {
        reply_ok(begin_reply(forwarder));
    }
}

void forwarder_run(struct peers *peers, struct map_store *store, bool takes_emergencies)
{
    for (struct errand *errand;
         (errand = shard_mailbox_take_errand(store->mailbox, takes_emergencies));) {
        carry_out(&(struct forwarder){peers, store, errand, {&errand->reply, &binary_format}});
        binary_end_frame(&errand->reply, 0);
        shard_mailbox_finish_errand(store->mailbox, errand);
    }
}
