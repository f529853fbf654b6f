#include "simulation/shards/nodes.h"

#include "net/protocol/binary.h"
#include "simulation/shards/digests.h"
#include "simulation/shards/history.h"

#define EVENTS_KEPT 1000
#define LOG_FILE_SIZE (96 * KIB)
#define SETTLE_TURNS_MAX 10000

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names
__typeof__(wal_prealloc_prepare) __real_wal_prealloc_prepare, __wrap_wal_prealloc_prepare;

/* Zeroing log files of the usual size would take a fifth of a run. */
void __wrap_wal_prealloc_prepare(struct wal_prealloc *prealloc, struct files *files,
                                 uint32_t number, uint64_t size)
{
    __real_wal_prealloc_prepare(prealloc, files, number, MIN(size, LOG_FILE_SIZE));
}
// NOLINTEND(bugprone-reserved-identifier)

void node_init(struct run *run, struct node *node, uint32_t number)
{
    node->number = number;
    disk_init(&node->disk, &run->random);
}

void node_destroy(struct node *node)
{
    disk_crash(&node->disk, false);
    if (node->is_up)
        engine_close(&node->engine);
    disk_destroy(&node->disk);
}

void node_check_state(struct run *run, struct node *node)
{
    const char *fault = state_check(&node->engine.writer.state);
    EXPECT(run, !fault, "in shard %u, %s", node->number, fault);
}

static void set_time(struct run *run, struct node *node)
{
    engine_set_time(&node->engine, run->wall_ms + node->skew_ms, run->steady_ms);
}

static void check_recovery(struct run *run, struct node *node, uint64_t batch)
{
    run_trace(run, "%u recovers batch %" PRIu64, node->number, batch);
    history_strike_lost(run, node, batch);
    node_check_state(run, node);
    if (batch != node->last_seen.batch)
        return;
    EXPECT(run, digest_of_node(run, node) == node->last_seen.digest,
           "shard %u has recovered another state than it had", node->number);
    run->statistics->replays++;
    run->statistics->from_checkpoints += disk_contents(&node->disk, CHECKPOINT_NAME, false) != NULL;
}

void node_start(struct run *run, struct node *node)
{
    struct engine_options options = {
        {SHM_SIZE_MIN, EVENTS_KEPT}, HOTSHELF_ACK_DISK, {64 * MIB, 1024U << run_below(run, 5)}};
    struct recovery recovery;
    struct failure failure;
    int error = engine_open(&node->engine, &options, &node->disk.files, &recovery, &failure);
    EXPECT(run, !error, "shard %u cannot start: %s", node->number, failure.text);
    node->is_up = true;
    if (node->life > 0)
        check_recovery(run, node, recovery.end.last.number);
    set_time(run, node);
    if (node->life == 0)
        node_settle(run, node);
}

void node_crash(struct run *run, struct node *node, int64_t down_ms)
{
    run_trace(run, "%u crashes", node->number);
    node->last_seen.batch = node_latest_batch(node);
    node->last_seen.digest = digest_of_node(run, node);
    /* The next batch of that number would be the restart's own, which has no facts. */
    if (node->engine.writer.log.open_size > 0)
        node->last_seen.batch = UINT64_MAX;
    run->statistics->crashes++;
    run->statistics->crashes_in_moves += engine_shard(&node->engine)->move.stage != MOVE_NONE;
    disk_crash(&node->disk, run_below(run, 2));
    engine_close(&node->engine);
    node->is_up = false;
    node->life++;
    node->down_until_ms = run->steady_ms + down_ms;
}

void node_commit(struct run *run, struct node *node)
{
    struct failure failure;
    EXPECT(run, engine_commit(&node->engine, &failure) == 0, "%s", failure.text);
}

static void work(struct run *run, struct node *node, bool disk_works)
{
    for (size_t jobs = disk_works ? node->disk.job_count : 0; jobs > 0; jobs--)
        disk_finish_job(&node->disk);
    node_commit(run, node);
    if (engine_tasks_due(&node->engine))
        engine_run_tasks(&node->engine);
}

void node_begin_turn(struct run *run, struct node *node)
{
    if (!node->is_up && run->steady_ms >= node->down_until_ms)
        node_start(run, node);
    if (!node->is_up)
        return;
    set_time(run, node);
    work(run, node, !run_chance(run, run->odds.slow_disk));
}

void node_settle(struct run *run, struct node *node)
{
    struct engine *engine = &node->engine;
    for (uint32_t turns = 0; turns == 0 || !engine_admits(engine) || engine_tasks_due(engine) ||
                             engine_published(engine) < engine_pending(engine);
         turns++) {
        EXPECT(run, turns < SETTLE_TURNS_MAX, "the tasks of shard %u do not end", node->number);
        work(run, node, true);
    }
}

hotshelf_status node_run(struct node *node, const struct request *request, struct answer *answer)
{
    buffer_rewind(&answer->frame, 0);
    binary_begin_reply(&answer->frame, 0);
    struct reply reply = {&answer->frame, &binary_format};
    engine_clear_stall(&node->engine);
    return request->command->flags & COMMAND_READ
               ? engine_read(&node->engine, request, true, &reply)
               : engine_write(&node->engine, request, &reply);
}

/* The server puts the target's number in place of its name. */
void node_begin_move(struct run *run, struct node *source, struct slot_range slots,
                     const struct node *target)
{
    run_trace(run, "%u moves slots %u to %u to %u", source->number, slots.first, slots.last,
              target->number);
    struct line line;
    line_parse(&line, &run->table, "SHARD.MOVE 0 0 target");
    hotshelf_value number = hotshelf_arg_integer(target->number);
    line.request.args[0].number = slots.first;
    line.request.args[1].number = slots.last;
    line.request.args[SHARD_MOVE_TARGET].any = &number;
    EXPECT(run, node_run(source, &line.request, &run->answer) == HOTSHELF_OK, "a move is refused");
    line_free(&line);
}
