#include "overtaking/recording.h"

#include "engine/command/rights.h"
#include "overtaking/writes.h"
#include "simulation/system.h"
#include "support/defrag.h"
#include "support/disk.h"

#define START_MS INT64_C(1800000000000) /* 2027-01-15T08:00:00Z */
#define MINUTE (60 * SECOND_MS)
#define MEMORY (32 * MIB)
#define EVENTS_KEPT 200
#define TENANT "shop"

struct recorder {
    struct random random;
    struct disk disk;
    struct engine engine;
    const struct command_table *table;
    struct answer answer;
    int64_t steady_ms;
    bool runs_tasks;
};

void recording_parse(struct line *line, struct tenant *tenant, const struct command_table *table,
                     const char *text)
{
    size_t prefix = strlen(TENANT ": ");
    bool is_tenants = strncmp(text, TENANT ": ", prefix) == 0;
    line_parse(line, table, is_tenants ? text + prefix : text);
    *tenant = (struct tenant){bytes_of(TENANT), rights_of_word(bytes_of("coupon:write"))};
    line->request.tenant = is_tenants ? tenant : NULL;
}

/* Returns where it stopped: at the end, or at a closing bracket. */
static const char *expand(struct buffer *text, const char *at, uint32_t number)
{
    while (*at && *at != ']') {
        char *next = (char *)at + 1;
        uint32_t n = strchr("#~[", *at) && *next != ' ' ? (uint32_t)strtoul(next, &next, 10) : 0;
        if (*at == '#') {
            buffer_printf(text, "%" PRIu32, n ? number % n : number);
        } else if (*at == '~') {
            INVARIANT(n > 0);
            for (uint32_t left = n - number * 37 % n; left > 0; left--)
                buffer_printf(text, "%c", 'a' + left % 26);
        } else if (*at == '[') {
            text->size--; /* each repetition brings its own space */
            for (uint32_t i = 0; i < n; i++)
                at = expand(text, next, i);
            next = (char *)at + 1;
        } else {
            buffer_printf(text, "%c", *at);
        }
        at = next;
    }
    return at;
}

static void settle(struct recorder *recorder)
{
    struct engine *engine = &recorder->engine;
    do {
        disk_finish_job(&recorder->disk);
        if (recorder->runs_tasks)
            engine_run_tasks(engine);
        INVARIANT(engine_commit(engine, &(struct failure){0}) == 0);
    } while (recorder->disk.job_count > 0 || (recorder->runs_tasks && engine_tasks_due(engine)));
    INVARIANT(engine_published(engine) == engine_pending(engine));
}

static void set_time(struct recorder *recorder, int64_t wall_ms)
{
    engine_set_time(&recorder->engine, wall_ms, recorder->steady_ms += SECOND_MS);
    settle(recorder);
}

static void write_line(struct recorder *recorder, const char *text, bool waits)
{
    struct line line;
    struct tenant tenant;
    struct wait wait = {0};
    recording_parse(&line, &tenant, recorder->table, text);
    line.request.wait = &wait;
    if (!engine_admits(&recorder->engine))
        settle(recorder);
    struct reply reply = answer_begin(&recorder->answer);
    hotshelf_status status = engine_write(&recorder->engine, &line.request, &reply);
    if (waits ? !wait.wanted : status != HOTSHELF_OK) {
        fprintf(stderr, "%.200s: the script did not expect %s\n", text,
                hotshelf_status_word(status));
        abort();
    }
    engine_cancel_wait(&recorder->engine, &wait);
    line_free(&line);
}

static void run(struct recorder *recorder, const struct write *writes)
{
    struct buffer text = {0};
    for (; writes->pattern; writes++) {
        for (uint32_t i = 0; i < writes->repetitions; i++) {
            buffer_rewind(&text, 0);
            expand(&text, writes->pattern, i);
            buffer_printf(&text, "%c", 0);
            write_line(recorder, text.data, writes->waits);
        }
        settle(recorder);
    }
    buffer_free(&text);
}

static void start(struct recorder *recorder, hotshelf_ack ack, int64_t wall_ms)
{
    INVARIANT(engine_open(&recorder->engine, &(struct engine_options){{MEMORY, EVENTS_KEPT}, ack},
                          &recorder->disk.files, &(struct recovery){0}, &(struct failure){0}) == 0);
    recorder->engine.purge.rest_until_ms = UNSET; /* it would lap the view too soon */
    set_time(recorder, wall_ms);
}

static struct segment copy_segment(const struct recorder *recorder)
{
    const struct segment *segment = engine_segment(&recorder->engine);
    uint8_t *base = aligned_alloc(SHM_CHUNK, segment->size);
    INVARIANT(base);
    memcpy(base, segment->base, segment->size);
    return (struct segment){.base = base, .size = segment->size};
}

/* A crash under HOTSHELF_ACK_MEMORY makes the ids of events jump. */
static void build_state(struct recorder *recorder)
{
    start(recorder, HOTSHELF_ACK_MEMORY, START_MS);
    run(recorder, writes_before_crash);
    set_time(recorder, START_MS); /* the log is written once a second has passed */
    disk_crash(&recorder->disk, false);
    engine_close(&recorder->engine);
    start(recorder, HOTSHELF_ACK_DISK, START_MS + DAY_MS);
    run(recorder, writes_next_day);
    recorder->runs_tasks = false;
    set_time(recorder, START_MS + DAY_MS + 6 * MINUTE);
    run(recorder, writes_left_unfinished);
    recorder->runs_tasks = true;
}

static void overtake(struct recorder *recorder, struct segment stages[STAGES])
{
    struct undo *undo = &recorder->engine.writer.state.heap.undo;
    uint64_t view = undo->published;
    set_time(recorder, START_MS + DAY_MS + 10 * MINUTE);
    run(recorder, writes_that_edit);
    stages[STAGE_EDITED] = copy_segment(recorder);

    set_time(recorder, START_MS + 365 * DAY_MS);
    run(recorder, writes_that_free);
    stages[STAGE_FREED] = copy_segment(recorder);
    INVARIANT(undo->horizon <= view);

    uint64_t freed = undo->published;
    undo_raise_horizon(undo, freed); /* as the heap does when it is short of memory */
    run(recorder, writes_that_reuse);
    stages[STAGE_REUSED] = copy_segment(recorder);

    while (undo->published < freed + undo->size)
        run(recorder, writes_that_lap);
    stages[STAGE_LAPPED] = copy_segment(recorder);
}

static void overtake_by_moving(struct recorder *recorder, struct segment stages[STAGES])
{
    struct engine *engine = &recorder->engine;
    struct state *state = &engine->writer.state;
    uint64_t view = state->heap.undo.published;
    INVARIANT(view == stages[STAGE_VIEWED].header->published);
    state->defrag.phase = DEFRAG_STARTING; /* at the view, which a later start would lap */
    defrag_until(engine, DEFRAG_ENDING, SIZE_MAX);
    stages[STAGE_MOVED] = copy_segment(recorder);
    INVARIANT(state->heap.undo.horizon <= view);

    defrag_until(engine, DEFRAG_IDLE, 1);
    settle(recorder);
    const char *fault = state_check(state);
    if (!fault && defrag_until(engine, DEFRAG_IDLE, 1) != 1)
        fault = "it does not reach every object";
    if (fault) {
        fprintf(stderr, "defragmentation: %s\n", fault);
        exit(1);
    }
    run(recorder, writes_that_reuse);
    stages[STAGE_EVACUATED] = copy_segment(recorder);
}

/* Each run comes to the very same STAGE_VIEWED, and goes on from there in its own way. */
static void record(struct segment stages[STAGES], const struct command_table *table,
                   void (*go_on)(struct recorder *recorder, struct segment stages[STAGES]))
{
    struct recorder *recorder = calloc(1, sizeof *recorder);
    INVARIANT(recorder);
    recorder->random = random_from(1);
    recorder->table = table;
    recorder->runs_tasks = true;
    system_init(&recorder->random);
    disk_init(&recorder->disk, &recorder->random);
    build_state(recorder);
    if (!stages[STAGE_VIEWED].base)
        stages[STAGE_VIEWED] = copy_segment(recorder);
    go_on(recorder, stages);
    engine_close(&recorder->engine);
    answer_free(&recorder->answer);
    disk_destroy(&recorder->disk);
    free(recorder);
}

void recording_make(struct recording *recording, const struct command_table *table)
{
    *recording = (struct recording){.clock_ms = START_MS + DAY_MS + 10 * MINUTE};
    record(recording->stages, table, overtake);
    record(recording->stages, table, overtake_by_moving);
}

void recording_free(struct recording *recording)
{
    for (size_t i = 0; i < STAGES; i++)
        free(recording->stages[i].base);
}
