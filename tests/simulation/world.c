#include "simulation/world.h"

#include "engine/domains/coupon/storage/referrers.h"
#include "engine/runtime/engine_image.h"
#include "engine/runtime/engine_private.h"
#include "engine/runtime/replica.h"
#include "simulation/exhaustion.h"
#include "simulation/full_memory.h"
#include "simulation/restarts.h"
#include "simulation/system.h"
#include "simulation/traces.h"
#include "support/defrag.h"

#include <errno.h>
#include <stdarg.h>
#include <unistd.h>

#define START_MS INT64_C(1800000000000)
#define LIVES 20
#define PURGE_TURNS_MAX 600
#define PURGE_CALLS_MAX 400
#define STOP_TURNS_MAX 100000

void world_expect(const struct world *world, bool holds, const char *format, ...)
{
    if (holds)
        return;
    fprintf(stderr, "seed %" PRIu64 ", life %" PRIu32 ": ", world->seed, world->life);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    _exit(1);
}

hotshelf_status world_call_line(struct world *world, struct line *line)
{
    struct reply reply = answer_begin(&world->answer);
    const struct request *request = &line->request;
    bool reads = request->command->flags & COMMAND_READ;
    bool has_waited = request->wait && request->wait->resumed;
    uint64_t failures = system_failures();
    engine_probe(&world->engine, &(struct request *){&line->request}, 1);
    system_let_fail(!reads);
    hotshelf_status status = reads ? engine_read(&world->engine, request, true, &reply)
                                   : engine_write(&world->engine, request, &reply);
    system_let_fail(false);
    line->request.lookups = NULL;
    world_expect(
        world, status != HOTSHELF_OOM || system_failures() > failures || has_waited || world->fills,
        "%s got OOM, though no allocation failed", request->command->name);
    world->statistics->oom_refusals += status == HOTSHELF_OOM;
    return status;
}

hotshelf_status world_call(struct world *world, const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    struct line line;
    line_parse(&line, &world->table, text);
    hotshelf_status status = world_call_line(world, &line);
    line_free(&line);
    return status;
}

static struct heap *heap_of(struct world *world)
{
    return &world->engine.writer.state.heap;
}

void world_move_clocks(struct world *world)
{
    uint32_t choice = world_below(world, 100);
    world->steady_ms += world_below(world, 60);
    world->wall_ms += choice < 2   ? world_below(world, DAY_MS)
                      : choice < 4 ? -(int64_t)world_below(world, DAY_MS / 4)
                                   : world_below(world, 400);
    if (choice == 4 && world_below(world, 16) == 0) /* long enough for what is idle to go */
        world->wall_ms += 100 * DAY_MS;
    if (world->rewinds && choice >= 98)
        world->wall_ms += (int64_t)world_below(world, 40) * (choice == 98 ? DAY_MS : -DAY_MS);
    if (world->rewinds && choice == 99)
        engine_rewind(&world->engine);
    engine_set_time(&world->engine, world->wall_ms, world->steady_ms);
}

void world_end_life(struct world *world)
{
    traffic_forget(&world->traffic);
    event_readers_forget(world);
    const struct topic_files *files = &world->engine.events.catalog.topics[TOPIC_TODO];
    world->statistics->with_event_files += files->bytes > 0;
    world->statistics->with_event_floors += files->floor.gone > 0;
}

void world_watch_ids(struct world *world, int64_t *shown_grant)
{
    struct view view = view_published(&heap_of(world)->segment);
    struct root copy;
    const struct root *root = view_fetch(&view, view.header->root, sizeof copy, &copy);
    /* A jump in ids may be published before it is synced, but until then no write gives one. */
    const struct engine *engine = &world->engine;
    if (engine_is_readable(engine) &&
        engine_log_synced(engine)->last.number >= engine->id_debt.guard_batch)
        *shown_grant = MAX(*shown_grant, root->last_grant);
    world_expect(world,
                 !engine_admits(&world->engine) ||
                     world->engine.writer.state.root->last_grant >= *shown_grant,
                 "a grant's id is about to be given again");
}

/* Right after a commit, the latest state is that of any batch which it has sealed or logged. */
static void note_batches(struct world *world, bool at_start)
{
    const struct engine *engine = &world->engine;
    uint64_t logged = engine->writer.log.end.last.number;
    if (!at_start && logged == world->newest_logged &&
        engine->open_batch - 1 == world->newest_sealed)
        return;
    uint64_t reply_hash = reply_hash_of(&world->reply_hasher, heap_of(world)->latest);
    world->statistics->digest = world->statistics->digest * 31 + reply_hash;
    if (at_start || logged != world->newest_logged)
        world->logged[logged % HISTORY] = (struct moment){logged, reply_hash, world->model};
    world->newest_logged = logged;
    world->newest_sealed = engine->open_batch - 1;
    world->sealed_reply_hashs[world->newest_sealed % HISTORY] = reply_hash;
}

/* False if the engine has met an error that is final. */
static bool commit(struct world *world)
{
    struct failure failure;
    event_ledger_note(&world->event_ledger, world);
    system_let_fail(true);
    int error = engine_commit(&world->engine, &failure);
    system_let_fail(false);
    bool gave_up = error == -ENOSPC && world->engine.phase == ENGINE_FINISHING;
    world_expect(world, !error || world->disk.failures > 0 || gave_up, "%s",
                 error ? failure.text : "");
    full_disk_check(world);
    traces_check(world, false);
    note_batches(world, false);
    world_watch_ids(world, &world->shown_grant);
    while (world->acknowledged < world->model.writes &&
           world->writes[world->acknowledged - world->first_write].batch <=
               engine_published(&world->engine))
        world->acknowledged++;
    return !error;
}

static void defrag_some(struct world *world)
{
    for (uint32_t slices = world_below(world, 8); slices > 0; slices--) {
        system_let_fail(true);
        defrag_by_force(&world->engine, 1 + world_below(world, 400));
        system_let_fail(false);
    }
    if (world_below(world, 50) > 0 || !engine_admits(&world->engine))
        return;
    const char *fault = state_check(&world->engine.writer.state);
    world_expect(world, !fault, "beside defragmentation, %s", fault ? fault : "");
}

static void send_requests(struct world *world)
{
    if (world->fills)
        full_memory_step(world);
    for (uint32_t left = world_below(world, 12); left > 0 && engine_admits(&world->engine);
         left--) {
        if (world->defrags)
            defrag_some(world);
        if (!engine_admits(&world->engine))
            break;
        uint64_t number = world->model.writes - world->first_write;
        if (world_below(world, 3) > 0 || world->rewinds || number == LIFE_WRITES_MAX) {
            traffic_make(world);
            continue;
        }
        model_step(world);
        world->writes[number].batch = engine_pending(&world->engine);
        world->writes[number].steady_ms = world->steady_ms;
    }
}

/* As an attached process would, while later writes have been applied and are not yet its to see. */
static void read_published(struct world *world)
{
    uint64_t batch = engine_published(&world->engine);
    world_expect(world,
                 reply_hash_of(&world->reply_hasher, view_published(&heap_of(world)->segment)) ==
                     world->sealed_reply_hashs[batch % HISTORY],
                 "a reader saw what was not the published state");
}

/* A turn of the server's. False once the life is over. */
static bool take_turn(struct world *world, uint32_t disk_speed)
{
    struct engine *engine = &world->engine;
    for (uint32_t jobs = world_below(world, disk_speed + 1); jobs > 0; jobs--)
        disk_finish_job(&world->disk);
    world_move_clocks(world);
    full_disk_step(world);
    if (world->disk.stopped || !commit(world))
        return false;
    if (world->restarts)
        restarts_step(world);
    system_let_fail(true);
    if (engine_tasks_due(engine))
        engine_run_tasks(engine);
    system_let_fail(false);
    if (engine->phase == ENGINE_RUNNING)
        send_requests(world);
    if (engine->phase == ENGINE_RUNNING && world_below(world, 60) == 0)
        checkpointer_request(&engine->checkpointer);
    event_ledger_note(&world->event_ledger, world);
    event_readers_step(world, &world->event_ledger);
    if (world_below(world, 8) == 0)
        read_published(world);
    return commit(world);
}

/* The same with no requests. */
static bool take_idle_turn(struct world *world)
{
    world->steady_ms += SECOND_MS / 100;
    engine_set_time(&world->engine, world->wall_ms, world->steady_ms);
    if (world->disk.stopped || !commit(world))
        return false;
    if (engine_tasks_due(&world->engine))
        engine_run_tasks(&world->engine);
    return commit(world);
}

static void expect_nothing_lost(struct world *world, const struct moment *moment)
{
    uint64_t kept = moment->model.writes;
    if (kept >= world->acknowledged)
        return;
    world_expect(world, world->may_lose_a_second && kept >= world->first_write,
                 "an acknowledged write was lost");
    world_expect(world,
                 world->writes[world->acknowledged - 1 - world->first_write].steady_ms -
                         world->writes[kept - world->first_write].steady_ms <=
                     SECOND_MS,
                 "more than a second of writes was lost");
}

/* Defragmentation leaves the root, and each coupon that too many grants refer to. */
static uint64_t count_unmovable(struct state *state)
{
    struct heap *heap = &state->heap;
    const struct tree *coupons = &coupon_lists_of(state)->by_serial;
    uint64_t count = 1;
    struct tree_entry entry;
    for (uint32_t rank = 0; tree_range(&heap->latest, coupons, rank, 1, &entry); rank++)
        count += referrers_count(heap, entry.item) > DEFRAG_REFERRERS_MAX;
    return count;
}

static void check_recovery(struct world *world, const struct recovery *recovery)
{
    uint64_t batch = recovery->end.last.number;
    const struct moment *moment = &world->logged[batch % HISTORY];
    world_expect(world, batch >= world->shown_batch, "what an earlier start showed was lost");
    world_expect(world, moment->batch == batch, "an acknowledged write was lost, and many more");
    expect_nothing_lost(world, moment);
    world->model = moment->model;
    world->first_write = world->acknowledged = world->model.writes;
    world->shown_batch = batch;
    uint64_t unmovable = count_unmovable(&world->engine.writer.state);
    if (world->defrags && !world->fills)
        world_expect(world,
                     defrag_until(&world->engine, DEFRAG_IDLE, 1 + world_below(world, 400)) ==
                         unmovable,
                     "defragmentation does not reach every object");
    world_expect(world,
                 batch == 0 || reply_hash_of(&world->reply_hasher, heap_of(world)->latest) ==
                                   moment->reply_hash,
                 "the recovered state is not what batch %" PRIu64 " left", batch);
    const char *fault = state_check(&world->engine.writer.state);
    world_expect(world, !fault, "after recovery, %s", fault ? fault : "");
    world_move_clocks(world);
    model_verify(world);
    event_ledger_cut(&world->event_ledger, world);
    event_readers_verify(world, &world->event_ledger);
    traces_check(world, true);
    world->statistics->torn_tails += recovery->torn;
}

static void plan_faults(struct world *world)
{
    world->disk.stop_in = world_below(world, 4) > 0 ? 1 + world_below(world, 120) : 0;
    world->disk.fail_in = world_below(world, 3) == 0 ? 1 + world_below(world, 80) : 0;
    system_fail_in(world_below(world, 2) == 0 ? 1 + world_below(world, 50) : 0);
}

static bool start(struct world *world)
{
    struct engine_options options = {
        {SHM_SIZE_MIN, WORLD_EVENTS_KEPT},
        world_below(world, 4) == 0 ? HOTSHELF_ACK_MEMORY : HOTSHELF_ACK_DISK,
        {4 * KIB << world_below(world, 7), 256U << world_below(world, 7)}};
    event_options_choose(world, &options);
    options.state.uses_image = world->restarts;
    struct recovery recovery;
    struct failure failure;
    uint64_t failures = system_failures();
    system_let_fail(true);
    int error = engine_open(&world->engine, &options, &world->disk.files, &recovery, &failure);
    system_let_fail(false);
    bool was_hurt = world->disk.stopped || world->disk.failures > 0 || system_failures() > failures;
    world_expect(world, !error || (was_hurt && error != -EBADMSG), "the start was refused: %s",
                 error ? failure.text : "");
    if (error)
        return false;
    world->statistics->from_images += engine_has_image(&world->engine);
    check_recovery(world, &recovery);
    world->full_disk.informed_batch = UINT64_MAX;
    world->may_lose_a_second = options.ack == HOTSHELF_ACK_MEMORY;
    note_batches(world, true);
    return true;
}

/* It must come to an end, and leave a checkpoint, one log file, the end marker and events. */
static void stop_cleanly(struct world *world)
{
    struct engine *engine = &world->engine;
    uint64_t failures = system_failures();
    engine_finish(engine);
    for (uint32_t turns = 0; turns == 0 || !engine_idle(engine); turns++) {
        world_expect(world, turns < STOP_TURNS_MAX, "a clean stop does not end");
        if (!take_turn(world, 4))
            return;
    }
    world->may_lose_a_second = false;
    world->acknowledged = world->model.writes;
    world->statistics->clean_stops++;
    const struct checkpointer *checkpointer = &engine->checkpointer;
    world_expect(world,
                 checkpointer->runs > checkpointer->last_good_run || world->disk.failures > 0 ||
                     system_failures() > failures ||
                     disk_named_files(&world->disk) <= 4U + engine_has_image(engine),
                 "old files were not reclaimed");
}

/* False if the life is over first. */
static bool resume_with_room(struct world *world)
{
    world->full_disk.happens = false;
    full_disk_make_room(world);
    bool alive = true;
    for (uint32_t turns = 0; alive && !engine_admits(&world->engine); turns++) {
        world_expect(world, turns < STOP_TURNS_MAX, "the disk has room, and writes do not resume");
        alive = take_turn(world, 4);
    }
    world->full_disk.happens = true;
    return alive;
}

/* A purge takes longer than a usual life. False if the life is over first. */
static bool go_on_purging(struct world *world)
{
    uint32_t calls = world_below(world, 2) == 0 ? 0 : 1 + world_below(world, PURGE_CALLS_MAX);
    world->disk.stop_in = calls;
    bool alive = true;
    for (uint32_t turns = 0; alive && world->is_purging && turns < PURGE_TURNS_MAX; turns++) {
        for (uint32_t jobs = 0; jobs < DISK_JOBS; jobs++)
            disk_finish_job(&world->disk);
        alive = world_below(world, 8) == 0 ? take_turn(world, 4) : take_idle_turn(world);
    }
    return alive;
}

static void live(struct world *world)
{
    struct statistics *statistics = world->statistics;
    uint64_t clean_stops = statistics->clean_stops;
    bool hurts_recovery = world_below(world, 4) == 0;
    world->disk.failures = 0;
    system_fail_in(0);
    if (hurts_recovery)
        plan_faults(world);
    bool started = start(world);
    if (!hurts_recovery)
        plan_faults(world);
    uint32_t disk_speed = 1 + world_below(world, 5);
    bool alive = started;
    bool exhausts = world_below(world, 3) == 0;
    uint64_t exhaustions = exhaustion_count();
    for (uint32_t turns = world_below(world, 100); alive && turns > 0; turns--) {
        if (exhausts && world_below(world, 8) == 0)
            exhaustion_plan(heap_of(world), 1 + world_below(world, 2U << world_below(world, 8)));
        alive = take_turn(world, disk_speed);
    }
    exhaustion_plan(heap_of(world), 0);
    statistics->exhaustions += exhaustion_count() - exhaustions;
    if (alive && engine_disk_is_full(&world->engine) && world_below(world, 2) == 0 &&
        world->full_disk.happens)
        alive = resume_with_room(world);
    if (alive && world_below(world, 2) == 0)
        alive = go_on_purging(world);
    if (alive && world_below(world, 3) == 0)
        stop_cleanly(world);

    bool crashed = statistics->clean_stops == clean_stops;
    bool power_cut = world_below(world, 4) > 0;
    statistics->crashes += crashed;
    statistics->power_cuts += crashed && power_cut;
    statistics->in_recovery += !started;
    statistics->disk_failures += world->disk.failures;
    disk_crash(&world->disk, power_cut);
    if (started) {
        statistics->in_checkpoints += world->engine.checkpointer.stage != CHECKPOINT_IDLE;
        statistics->checkpoints += world->engine.checkpointer.last_good_run;
        statistics->writes += world->acknowledged - world->first_write;
        world_end_life(world);
        engine_close(&world->engine);
    }
    world_expect(world, disk_open_files(&world->disk) == 0, "a file was left open");
}

/* A last life, with no faults: however full the memory is, time alone must free it. */
static void outlive_the_data(struct world *world)
{
    struct engine *engine = &world->engine;
    world->disk.failures = world->disk.stop_in = world->disk.fail_in = 0;
    world->restarts = false; /* these loops would write during a pause, and never end it */
    system_fail_in(0);
    start(world);
    for (uint32_t turns = 0; full_memory_step(world); turns++)
        world_expect(world, turns < STOP_TURNS_MAX && take_turn(world, 4), "memory does not fill");
    for (uint32_t turns = 0, number = 0; number < world->bulk_todos; turns++) {
        world_expect(world, turns < STOP_TURNS_MAX && take_turn(world, 4), "writes have stopped");
        while (number < world->bulk_todos && engine_admits(engine))
            full_memory_finish(world, number++);
    }
    world->fills = false;
    full_memory_outlive(world);
    for (uint32_t turns = 0;
         turns == 0 || scheduler_next_ms(&engine->writer) <= engine_now_ms(engine) ||
         !engine_admits(engine) || engine_pending(engine) > engine_published(engine);
         turns++) {
        world_expect(world, turns < STOP_TURNS_MAX, "expiry has stopped");
        disk_finish_job(&world->disk);
        world_move_clocks(world);
        if (engine_tasks_due(engine))
            engine_run_tasks(engine);
        commit(world);
    }
    full_memory_expect_freed(world);
    disk_crash(&world->disk, false);
    world_end_life(world);
    engine_close(engine);
}

void world_init(struct world *world, uint64_t seed, struct statistics *statistics)
{
    world->seed = seed;
    world->statistics = statistics;
    world->random = random_from(seed * UINT64_C(0x9e3779b97f4a7c15) >> 16);
    world->wall_ms = START_MS;
    system_init(&world->random);
    disk_init(&world->disk, &world->random);
    command_table_init(&world->table);
    reply_hasher_init(&world->reply_hasher, &world->table);
}

void world_free(struct world *world)
{
    reply_hasher_free(&world->reply_hasher);
    event_ledger_free(&world->event_ledger);
    answer_free(&world->answer);
    disk_destroy(&world->disk);
}

void world_run(uint64_t seed, struct statistics *statistics)
{
    struct world *world = calloc(1, sizeof *world);
    INVARIANT(world);
    world_init(world, seed, statistics);
    world->rewinds = seed % 8 == 0;
    world->fills = seed % 32 == 20;
    world->full_disk.happens = seed % 5 >= 3;
    world->defrags = seed % 3 == 0;
    world->restarts = seed % 7 < 2;
    for (; world->life < LIVES; world->life++)
        live(world);
    world->full_disk.happens = false;
    full_disk_make_room(world);
    if (world->fills)
        outlive_the_data(world);
    statistics->allocation_failures += system_failures();
    world_free(world);
    free(world);
}
