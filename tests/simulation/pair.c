#include "simulation/pair.h"

#include "engine/runtime/engine_private.h"
#include "engine/runtime/replica.h"
#include "engine/wal/event_copy.h"
#include "engine/wal/history.h"
#include "simulation/system.h"
#include "support/defrag.h"

#include <errno.h>

#define TURNS 1500
#define BATCHES_MAX (4 * TURNS)

struct node {
    struct world world;
    bool is_up;
    uint64_t epoch_seen;
};

/* What a batch of the present leader's history left. */
struct past {
    uint64_t checksum, reply_hash, digest;
    uint64_t sealed; /* the leader's engine publishes it with this; zero after a start */
    bool has_facts;
    struct model model;
};

struct pair {
    struct node nodes[2];
    struct node *leader, *follower;
    struct statistics *statistics;
    hotshelf_ack ack;

    struct past history[BATCHES_MAX];
    uint64_t newest;
    struct event_ledger event_ledger;
    int64_t shown_grant;
    uint64_t shown; /* the last batch with facts that anybody has seen */

    bool is_linked, is_listed;
    struct wal_tailer tailer;
    uint64_t sent;
};

#define EXPECT(pair, ...) world_expect(&(pair)->nodes[0].world, __VA_ARGS__)

static uint32_t below(struct pair *pair, uint64_t bound)
{
    return world_below(&pair->nodes[0].world, bound);
}

static struct log *log_of(struct node *node)
{
    return &node->world.engine.writer.log;
}

static struct heap *heap_of(struct node *node)
{
    return &node->world.engine.writer.state.heap;
}

static uint64_t digest_of(struct node *node)
{
    uint64_t digest;
    INVARIANT(saver_digest(heap_of(node)->latest, &digest) == 0);
    return digest;
}

static void note_batch(struct pair *pair)
{
    struct world *world = &pair->leader->world;
    const struct batch_header *last = &log_of(pair->leader)->end.last;
    if (last->number == pair->newest)
        return;
    INVARIANT(last->number == pair->newest + 1 && last->number < BATCHES_MAX);
    pair->history[++pair->newest] = (struct past){
        last->header_checksum,   reply_hash_of(&world->reply_hasher, heap_of(pair->leader)->latest),
        digest_of(pair->leader), world->engine.open_batch - 1,
        last->size > 0,          world->model};
    pair->statistics->digest = pair->statistics->digest * 31 + pair->history[pair->newest].digest;
}

static void note_shown(struct pair *pair, uint64_t last, uint64_t published)
{
    for (uint64_t batch = pair->shown + 1; batch <= last; batch++)
        if (pair->history[batch].has_facts && pair->history[batch].sealed <= published)
            pair->shown = batch;
}

static void unlink_nodes(struct pair *pair)
{
    wal_tailer_close(&pair->tailer);
    pair->tailer = (struct wal_tailer){0};
    pair->is_linked = false;
}

static void shut(struct node *node)
{
    world_end_life(&node->world);
    if (node->is_up)
        engine_close(&node->world.engine);
    node->is_up = false;
}

static void crash(struct pair *pair, struct node *node)
{
    unlink_nodes(pair);
    bool power_cut = below(pair, 4) > 0;
    disk_crash(&node->world.disk, power_cut);
    shut(node);
    EXPECT(pair, disk_open_files(&node->world.disk) == 0, "a file was left open");
    pair->statistics->crashes++;
    pair->statistics->power_cuts += power_cut;
}

/* Any error must be that of a disk whose power has gone. Returns whether there was none. */
static bool survives(struct pair *pair, struct node *node, int error, const char *what)
{
    EXPECT(pair, error >= 0 || node->world.disk.stopped, "%s: %s", what, strerror(-error));
    return !node->world.disk.stopped;
}

static void open_engine(struct pair *pair, struct node *node)
{
    struct engine_options options = {
        {SHM_SIZE_MIN, WORLD_EVENTS_KEPT},
        pair->ack,
        {4 * KIB << below(pair, 8), 256U << below(pair, 7), .keeps_log = true},
        .follows = true};
    struct recovery recovery;
    struct failure failure = {""};
    struct world *world = &node->world;
    event_options_choose(world, &options);
    int error = engine_open(&world->engine, &options, &world->disk.files, &recovery, &failure);
    node->is_up = error == 0;
    survives(pair, node, error, failure.text);
    if (!node->is_up)
        return;
    event_floor_note(world);
    world_move_clocks(world);
    world->full_disk.informed_batch = UINT64_MAX;
    const char *fault = state_check(&world->engine.writer.state);
    EXPECT(pair, !fault, "after recovery, %s", fault ? fault : "");
}

static void lead(struct pair *pair, uint64_t epoch, bool may_lose)
{
    struct node *leader = pair->leader;
    const struct batch_header *last = &log_of(leader)->end.last;
    const struct past *past = &pair->history[last->number];
    EXPECT(pair, last->number <= pair->newest && past->checksum == last->header_checksum,
           "a new leader's log is not part of the old one's");
    EXPECT(pair, may_lose || last->number >= pair->shown, "a write that had been seen was lost");
    EXPECT(pair, last->number == 0 || digest_of(leader) == past->digest,
           "a new leader's data is not what batch %" PRIu64 " left", last->number);
    pair->newest = last->number;
    pair->shown = MIN(pair->shown, last->number);
    for (uint64_t batch = 0; batch <= pair->newest; batch++)
        pair->history[batch].sealed = 0;
    leader->world.model = past->model;
    leader->world.engine.lease_until_ms = UNSET;
    engine_lead(&leader->world.engine, leader->epoch_seen = epoch);
    note_batch(pair);
    model_verify(&leader->world);
    event_ledger_cut(&pair->event_ledger, &leader->world);
    event_readers_forget(&leader->world);
    if (!leader->world.engine.events.loader.working)
        event_readers_verify(&leader->world, &pair->event_ledger);
}

static void commit(struct pair *pair, struct node *node)
{
    struct failure failure = {""};
    if (node == pair->leader)
        event_ledger_note(&pair->event_ledger, &node->world);
    int error = engine_commit(&node->world.engine, &failure);
    survives(pair, node, error, failure.text);
    full_disk_check(&node->world);
    EXPECT(pair,
           log_of(node)->end.last.number > 0 ||
               node->world.engine.checkpointer.stage == CHECKPOINT_IDLE,
           "a follower with no batch has begun a checkpoint");
    if (node != pair->leader)
        return;
    note_batch(pair);
    world_watch_ids(&node->world, &pair->shown_grant);
}

static void take_turn(struct pair *pair, struct node *node)
{
    struct world *world = &node->world;
    struct engine *engine = &world->engine;
    for (uint32_t jobs = below(pair, 4); jobs > 0; jobs--)
        disk_finish_job(&world->disk);
    world_move_clocks(world);
    full_disk_step(world);
    commit(pair, node);
    if (engine_tasks_due(engine))
        engine_run_tasks(engine);
    if (world->seed % 3 == 0)
        defrag_by_force(engine, 1 + below(pair, 400));
    for (uint32_t left = below(pair, 8); left > 0 && engine_admits(engine); left--)
        below(pair, 3) > 0 ? traffic_make(world) : model_step(world);
    if (node == pair->leader)
        event_ledger_note(&pair->event_ledger, world);
    if (node == pair->leader || (pair->is_linked && !engine->applier.facts.data))
        event_readers_step(world, &pair->event_ledger);
    if (below(pair, 100) == 0)
        checkpointer_request(&engine->checkpointer);
    commit(pair, node);
}

/* Returns false if its disk has stopped meanwhile. */
static bool close_for_reload(struct pair *pair, struct node *node)
{
    engine_abandon(&node->world.engine);
    while (!node->world.disk.stopped && !engine_idle(&node->world.engine))
        take_turn(pair, node);
    if (node->world.disk.stopped)
        return false;
    shut(node);
    node->world.disk.stop_in = below(pair, 3) == 0 ? 1 + below(pair, 30) : 0;
    return true;
}

static int copy_events(struct history_base *base, struct files *to, struct event_reliance *events)
{
    struct event_copy copy;
    int error = event_copy_open(&copy, to, events->generation);
    for (uint32_t topic = 0; topic < TOPICS && !error; topic++) {
        struct event_extent extent = event_extent_relied(&base->events, topic);
        events->relied[topic] = extent.last;
        struct failure failure;
        struct event_walk walk;
        event_walk_open(&walk, &base->events, topic, true, &failure);
        error = event_copy_begin_topic(&copy, topic, extent.floor);
        while (!error && walk.last < extent.last && (error = event_walk_next(&walk)) > 0) {
            memcpy(copy.frame, walk.frame, event_frame_span(walk.frame));
            error = event_copy_add_frame(&copy);
        }
        event_walk_close(&walk);
    }
    event_copy_close(&copy);
    return error;
}

static int copy_frames(struct pair *pair, struct history_base *base)
{
    struct files *from = &pair->leader->world.disk.files;
    struct files *to = &pair->follower->world.disk.files;
    struct file_job job = {FILE_JOB_CREATE, CHECKPOINT_FETCHED_NAME};
    struct event_reliance events = {0};
    int error = history_discard_fetched(to, &events.generation);
    int file = error ? error : to->run(to, &job);
    if (file < 0)
        return file;
    size_t size = base->size - FILES_ALIGNMENT;
    char *frames = aligned_alloc(FILES_ALIGNMENT, base->size);
    job = (struct file_job){FILE_JOB_WRITE, .file = file, {frames, size}, FILES_ALIGNMENT};
    error = size > 0 ? from->read(from, base->file, FILES_ALIGNMENT, frames, size) : 0;
    if (!error && size > 0)
        error = to->run(to, &job);
    free(frames);
    to->close(to, file);
    pair->statistics->event_fetches += history_base_has_events(base);
    if (!error && history_base_has_events(base))
        error = copy_events(base, to, &events);
    return error
               ? error
               : history_seal_fetched(to, base->size, &base->last, &events, &(struct failure){""});
}

static int replace_data(struct pair *pair)
{
    struct node *follower = pair->follower;
    struct files *files = &pair->leader->world.disk.files;
    struct history_base base;
    unlink_nodes(pair);
    full_disk_make_room(&follower->world); /* a server fetches nothing until it has the room */
    int error = history_open_base(&base, &pair->tailer, files, &log_of(pair->leader)->synced);
    if (!error)
        error = copy_frames(pair, &base);
    history_close_base(&base, files);
    if (error || !close_for_reload(pair, follower))
        return error ? error : -EIO;
    pair->statistics->installs++;
    follower->world.events_gone_by_batch =
        MAX(follower->world.events_gone_by_batch, pair->leader->world.events_gone_by_batch);
    full_disk_make_room(&follower->world);
    error = history_install_fetched(&follower->world.disk.files, base.size, &base.last);
    if (!error)
        open_engine(pair, follower);
    if (!follower->is_up)
        return -EIO;
    EXPECT(pair, batch_same(&log_of(follower)->end.last, &base.last), "old log has come back");
    return HISTORY_CONTINUES;
}

static int meet_fork(struct pair *pair, const struct batch_header *shared)
{
    struct node *follower = pair->follower;
    struct files *files = &follower->world.disk.files;
    struct log_place end = log_of(follower)->end;
    uint64_t doubtful = engine_doubtful(&follower->world.engine);
    EXPECT(pair, batch_term(pair->leader->epoch_seen) > batch_term(end.last.epoch),
           "logs have parted within one term");
    if (!close_for_reload(pair, follower))
        return -EIO;
    struct log_place cut;
    int remedy = history_judge(files, &end, doubtful, shared, &cut);
    EXPECT(pair, remedy != HISTORY_KEEP, "an old leader cannot rejoin");
    int error = remedy == HISTORY_CUT ? history_cut(files, &cut) : MIN(remedy, 0);
    pair->statistics->cuts += remedy == HISTORY_CUT;
    if (!error)
        open_engine(pair, follower);
    if (!follower->is_up)
        return -EIO;
    return remedy == HISTORY_CUT ? HISTORY_FORKS : replace_data(pair);
}

static void shake_hands(struct pair *pair)
{
    struct node *leader = pair->leader;
    struct node *follower = pair->follower;
    struct engine *engine = &follower->world.engine;
    const struct log_place *end = &log_of(leader)->synced;
    bool may_be_unsettled = engine_leads(engine) && pair->ack != HOTSHELF_ACK_MEMORY;
    if (end->last.epoch != leader->epoch_seen || log_of(follower)->writing ||
        !(may_be_unsettled || engine_is_settled(engine)))
        return;
    struct batch_header shared;
    struct batch_header last = log_of(follower)->end.last;
    int match = last.log_id != end->last.log_id
                    ? HISTORY_IS_GONE
                    : history_match(&pair->tailer, &leader->world.disk.files, end, &last, &shared);
    if (match == HISTORY_FORKS)
        match = meet_fork(pair, &shared);
    else if (match > HISTORY_FORKS)
        match = replace_data(pair);
    if (match == HISTORY_CONTINUES && !engine_is_settled(engine) &&
        close_for_reload(pair, follower))
        open_engine(pair, follower);
    if (leader->world.disk.stopped || !survives(pair, follower, match, "joining") ||
        match != HISTORY_CONTINUES) {
        unlink_nodes(pair);
        return;
    }
    traffic_forget(&follower->world.traffic);
    event_readers_forget(&follower->world);
    engine_follow(engine);
    follower->epoch_seen = leader->epoch_seen;
    pair->sent = log_of(follower)->end.last.number;
    pair->is_linked = true;
}

static void relay(struct pair *pair)
{
    const struct log_place *end = &log_of(pair->leader)->synced;
    struct log *log = log_of(pair->follower);
    int error = wal_tailer_hold(&pair->tailer, end->file_number);
    for (uint32_t left = below(pair, 5); !error && left > 0 && pair->sent < end->last.number;
         left--) {
        const struct batch_header *batch;
        error = wal_tailer_peek(&pair->tailer, end, &batch);
        EXPECT(pair, error || batch, "the tailer stops short of the end of the log");
        if (error ||
            (error = engine_receive(&pair->follower->world.engine, batch, batch_facts(batch))))
            break;
        wal_tailer_pass(&pair->tailer, batch);
        pair->sent++;
    }
    survives(pair, pair->leader, error == -EAGAIN ? 0 : error, "relaying");
    struct engine *leader = &pair->leader->world.engine;
    if (below(pair, 3) > 0) {
        engine_note_replicated(leader, log->synced.last.number);
        pair->is_listed |= log->synced.last.epoch == pair->leader->epoch_seen;
    }
}

/* One that is not linked may be a deposed leader, or be behind. Neither may show a lost write. */
static void read_follower(struct pair *pair)
{
    struct node *follower = pair->follower;
    const struct engine *engine = &follower->world.engine;
    if (!engine_is_readable(engine) || !(pair->is_linked || pair->ack == HOTSHELF_ACK_REPLICA) ||
        event_floor_is_ahead(&follower->world))
        return;
    uint64_t reply_hash =
        reply_hash_of(&follower->world.reply_hasher, view_published(&heap_of(follower)->segment));
    uint64_t batch = pair->is_linked ? engine->applier.applied.number : 1;
    while (!pair->is_linked && batch < pair->newest &&
           pair->history[batch].reply_hash != reply_hash)
        batch++;
    EXPECT(pair, pair->history[batch].reply_hash == reply_hash,
           "a follower shows what is no state of its leader's");
    note_shown(pair, batch, UINT64_MAX);
    if (pair->is_linked && !engine->applier.facts.data)
        EXPECT(pair, digest_of(follower) == pair->history[batch].digest,
               "the nodes' digests differ at batch %" PRIu64, batch);
}

static void fail_over(struct pair *pair)
{
    struct node *old = pair->leader;
    struct node *next = pair->follower;
    if (!pair->is_listed || !next->is_up || next->world.disk.stopped ||
        !engine_is_settled(&next->world.engine) || event_floor_is_ahead(&next->world))
        return;
    unlink_nodes(pair);
    old->world.engine.lease_until_ms = 0;
    pair->leader = next;
    pair->follower = old;
    pair->is_listed = false;
    pair->statistics->failovers++;
    bool may_lose = pair->ack != HOTSHELF_ACK_REPLICA;
    lead(pair, (may_lose ? batch_next_era : batch_next_term)(old->epoch_seen), may_lose);
}

/* A checkpoint names the batch that it ends with, so this one must wait. commit() checks that. */
static void ask_for_early_checkpoint(struct pair *pair, struct node *node)
{
    checkpointer_request(&node->world.engine.checkpointer);
    commit(pair, node);
    pair->statistics->early_checkpoints++;
}

static void tend(struct pair *pair, struct node *node)
{
    struct disk *disk = &node->world.disk;
    if (disk->stopped || below(pair, 300) == 0)
        crash(pair, node);
    if (disk->stop_in == 0 && below(pair, 150) == 0)
        disk->stop_in = 1 + below(pair, 60);
    if (node->is_up) {
        take_turn(pair, node);
    } else if (below(pair, 8) == 0) {
        open_engine(pair, node);
        if (node->is_up && node == pair->leader)
            lead(pair, node->epoch_seen + 1, pair->ack == HOTSHELF_ACK_MEMORY);
        else if (node->is_up && log_of(node)->end.last.number == 0 && node->world.seed % 2 == 0)
            ask_for_early_checkpoint(pair, node);
    }
}

static bool works(const struct node *node)
{
    return node->is_up && !node->world.disk.stopped;
}

static void step(struct pair *pair, uint32_t reluctance)
{
    struct engine *leader = &pair->leader->world.engine;
    leader->takes_writes = pair->is_linked || pair->ack != HOTSHELF_ACK_REPLICA;
    tend(pair, pair->leader);
    if (pair->leader->is_up && engine_is_readable(leader))
        note_shown(pair, pair->newest, engine_published(leader));
    tend(pair, pair->follower);
    if (works(pair->follower) && below(pair, 4) == 0)
        read_follower(pair);
    if (works(pair->leader) && works(pair->follower)) {
        if (pair->is_linked)
            relay(pair);
        else if (below(pair, reluctance) == 0)
            shake_hands(pair);
    }
    if (below(pair, 100) == 0)
        unlink_nodes(pair);
    if (below(pair, works(pair->leader) ? 60 : 6) == 0)
        fail_over(pair);
}

void pair_run(uint64_t seed, struct statistics *statistics)
{
    struct pair *pair = calloc(1, sizeof *pair);
    INVARIANT(pair);
    world_init(&pair->nodes[1].world, ~seed, statistics);
    world_init(&pair->nodes[0].world, seed, statistics);
    pair->nodes[1].world.seed = seed;
    pair->nodes[0].world.full_disk.happens = pair->nodes[1].world.full_disk.happens = seed % 3 == 0;
    pair->leader = &pair->nodes[0];
    pair->follower = &pair->nodes[1];
    pair->statistics = statistics;
    pair->ack = (hotshelf_ack)MIN(below(pair, 4), HOTSHELF_ACK_REPLICA);
    uint32_t reluctance = 2U << below(pair, 6);
    for (uint32_t *turn = &pair->nodes[0].world.life; *turn < TURNS; ++*turn)
        step(pair, reluctance);
    statistics->writes += pair->history[pair->shown].model.writes;
    for (size_t i = 0; i < COUNT_OF(pair->nodes); i++)
        crash(pair, &pair->nodes[i]);
    for (size_t i = 0; i < COUNT_OF(pair->nodes); i++)
        world_free(&pair->nodes[i].world);
    event_ledger_free(&pair->event_ledger);
    free(pair);
}
