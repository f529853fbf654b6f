/*
 * ZUNIONSTORE builds its result aside, and then puts it in its key's place with one fact. A large
 * one is a future: while it runs, writes to its keys wait, and reads see them as they were. Such
 * futures run one at a time. What a restart leaves of one is dropped.
 */
#include "engine/domains/zset/commands/zset_handlers.h"
#include "engine/tasks/scheduler.h"

#include <math.h>
#include <stdlib.h>

#define UNION_AT_ONCE 2000 /* members of all sources together */

enum aggregate { AGGREGATE_SUM, AGGREGATE_MIN, AGGREGATE_MAX };

struct source {
    struct bytes key;
    double weight;
    uint32_t members, position;
};

/* One allocation, which also has the arrays and their text. */
struct union_progress {
    struct bytes destination;
    enum aggregate aggregate;
    bool begun, finished;
    int64_t time_ms;       /* at which the sources are taken */
    uint32_t source, rank; /* of the next member */
    int64_t members;       /* of the result */
    uint32_t source_count;
    struct bytes *keys; /* all of them, sorted */
    struct source sources[];
};

static int compare_keys(const void *a, const void *b)
{
    return bytes_compare(*(const struct bytes *)a, *(const struct bytes *)b);
}

static int compare_sizes(const void *left, const void *right)
{
    const struct source *a = left;
    const struct source *b = right;
    return a->members != b->members ? (a->members > b->members) - (a->members < b->members)
                                    : (a->position > b->position) - (a->position < b->position);
}

static void open_source(struct zset *zset, struct call *call, const struct union_progress *progress,
                        size_t source)
{
    zset_open_at(zset, call->view,
                 index_find(call->view, &call->root->zsets, progress->sources[source].key),
                 progress->time_ms);
}

static shm_ref find_aside(struct call *call, struct bytes key)
{
    return index_find(call->view, &key_lists_of(&call->writer->state)->asides, key);
}

/* Returns how many members the sources have now. Sums go from the smallest up, as Redis's do. */
static uint64_t size_up(struct call *call, struct union_progress *progress)
{
    uint64_t total = 0;
    progress->time_ms = call->now_ms;
    for (size_t i = 0; i < progress->source_count; i++) {
        struct zset zset;
        open_source(&zset, call, progress, i);
        total += progress->sources[i].members = zset.count;
    }
    qsort(progress->sources, progress->source_count, sizeof *progress->sources, compare_sizes);
    return total;
}

static hotshelf_status add(struct call *call, const struct union_progress *progress,
                           struct bytes name, double score)
{
    struct zset aside;
    zset_open_at(&aside, call->view, find_aside(call, progress->destination), 0);
    int64_t key;
    if (zset_find(&aside, name, &key, NULL)) {
        double before = zset_score(key);
        score = progress->aggregate == AGGREGATE_SUM   ? before + score
                : progress->aggregate == AGGREGATE_MIN ? MIN(before, score)
                                                       : MAX(before, score);
        if (score == before)
            return HOTSHELF_OK;
    }
    return writer_emit(
        call, HEAP_GROW, &aside_scored,
        &(struct zset_scored){progress->destination, name, zset_bits(isnan(score) ? 0 : score)});
}

static void plan(struct probe *probe, struct view *view, const struct tree_key *key)
{
    (void)view;
    double score = *(const double *)probe->subject + (key ? zset_score(key->score) : 0);
    if (key)
        probe_tree(probe, &probe->ranking->order, *key);
    probe_tree(probe, &probe->ranking->order,
               (struct tree_key){zset_key_for(score), 0, probe->member});
}

static hotshelf_status add_some(struct call *call, struct union_progress *progress,
                                struct budget *budget)
{
    struct zset source;
    struct zset aside;
    open_source(&source, call, progress, progress->source);
    zset_open_at(&aside, call->view, find_aside(call, progress->destination), 0);
    struct zset_cursor cursor;
    zset_walk(&cursor, &source, progress->rank, MIN(source.count - progress->rank, PROBE_WINDOW),
              false);
    struct bytes names[PROBE_WINDOW];
    double scores[PROBE_WINDOW];
    struct probe probes[PROBE_WINDOW];
    size_t count = 0;
    for (int64_t key; count < PROBE_WINDOW && zset_next(&cursor, &key, &names[count]); count++) {
        double score = zset_score(key) * progress->sources[progress->source].weight;
        scores[count] = isnan(score) ? 0 : score;
        probes[count].subject = &scores[count];
        if (aside.large)
            ranking_probe(&probes[count], call->view, &aside.large->ranking, names[count], plan);
    }
    probe_run(call->view, probes, aside.large ? count : 0);
    budget->spent += (count + 1) * TASK_FACT_WORK;
    hotshelf_status status = HOTSHELF_OK;
    for (size_t i = 0; i < count && !status; i++, progress->rank++)
        status = add(call, progress, names[i], scores[i]);
    if (progress->rank == source.count) {
        progress->source++;
        progress->rank = 0;
    }
    return status;
}

static hotshelf_status install(struct call *call, struct union_progress *progress)
{
    struct zset aside;
    zset_open_at(&aside, call->view, find_aside(call, progress->destination), 0);
    progress->members = aside.count;
    progress->finished = true;
    shm_ref old = index_find(call->view, &call->root->zsets, progress->destination);
    if (aside.count == 0)
        return old ? key_delete(call, progress->destination) : HOTSHELF_OK;
    if (old && key_with_hole(&call->writer->state.heap, old))
        future_complete(call->writer, NULL);
    return writer_emit(call, HEAP_DELETE, &aside_installed,
                       &(struct key_named){progress->destination});
}

static hotshelf_status advance(struct call *call, struct union_progress *progress,
                               struct budget *budget)
{
    if (progress->begun)
        return progress->source < progress->source_count ? add_some(call, progress, budget)
                                                         : install(call, progress);
    progress->begun = true;
    budget->spent += progress->source_count;
    size_up(call, progress);
    return find_aside(call, progress->destination)
               ? writer_emit(call, HEAP_DELETE, &aside_dropped,
                             &(struct key_named){progress->destination})
               : HOTSHELF_OK;
}

/* The next future starts only once the last is collected, so that writes which waited get a turn.
 */
static struct future *running_job(struct writer *writer)
{
    struct future *future = future_find(writer->futures, &unions_task, UNSET);
    return future && !future->ended ? future : NULL;
}

bool union_uses(struct writer *writer, struct bytes key)
{
    const struct future *future = running_job(writer);
    const struct union_progress *progress = future ? future->progress : NULL;
    return progress && progress->begun &&
           bsearch(&key, progress->keys, progress->source_count + 1, sizeof key, compare_keys);
}

static int64_t next_due_ms(struct writer *writer)
{
    return running_job(writer) || key_lists_of(&writer->state)->asides.count > 0 ? 0 : UNSET;
}

static hotshelf_status drop_leftover(struct call *call)
{
    struct state *state = &call->writer->state;
    shm_ref record = index_any(&state->heap, &key_lists_of(state)->asides);
    return writer_emit(call, HEAP_DELETE, &aside_dropped,
                       &(struct key_named){key_name(&state->heap, record)});
}

static hotshelf_status run_due(struct call *call, struct budget *budget)
{
    struct future *future = running_job(call->writer);
    struct union_progress *progress = future ? future->progress : NULL;
    budget->spent += TASK_FACT_WORK;
    if (!progress || (!progress->begun && key_lists_of(&call->writer->state)->asides.count > 0))
        return drop_leftover(call);
    future->status = advance(call, progress, budget);
    if (future->status)
        future->refusal = *call->refusal;
    future->result = progress->members;
    if (future->status || progress->finished)
        future_complete(call->writer, future);
    return HOTSHELF_OK;
}

const struct task unions_task = {
    .priority = TASK_NORMAL,
    .due_ms = next_due_ms,
    .step = run_due,
    .completes_futures = true,
};

static hotshelf_status read_options(struct call *call, struct union_progress *progress)
{
    static const char *const aggregates[] = {"SUM", "MIN", "MAX"};
    const hotshelf_value *end = call->request->items + call->request->item_count;
    for (const hotshelf_value *next = call->request->items + progress->source_count; next < end;) {
        if (end - next > progress->source_count && value_is_word(next, "WEIGHTS")) {
            next++;
            for (size_t i = 0; i < progress->source_count; i++)
                if (!value_real(next++, &progress->sources[i].weight))
                    return REFUSE(call, HOTSHELF_ERR, "weight value is not a float");
            continue;
        }
        size_t choice =
            end - next >= 2 && value_is_word(next, "AGGREGATE") ? 0 : COUNT_OF(aggregates);
        while (choice < COUNT_OF(aggregates) && !value_is_word(next + 1, aggregates[choice]))
            choice++;
        if (choice == COUNT_OF(aggregates))
            return REFUSE(call, HOTSHELF_ERR, "syntax error");
        progress->aggregate = (enum aggregate)choice;
        next += 2;
    }
    return HOTSHELF_OK;
}

enum { SOURCE_COUNT = 1 };

static hotshelf_status check_keys(struct call *call, size_t *text_size)
{
    const struct request *request = call->request;
    int64_t count = request->args[SOURCE_COUNT].number;
    *text_size = request->args[KEY].text.size;
    if (count < 1)
        return REFUSE(call, HOTSHELF_ERR,
                      "at least 1 input key is needed for 'zunionstore' command");
    if (count > request->item_count)
        return REFUSE(call, HOTSHELF_ERR, "syntax error");
    if (count > LIST_ITEMS_MAX)
        return REFUSE(call, HOTSHELF_TOO_LARGE, "a union may have %d keys", LIST_ITEMS_MAX);
    for (const hotshelf_value *key = request->items; key < request->items + count; key++) {
        if (key->type != HOTSHELF_BYTES)
            return REFUSE(call, HOTSHELF_INVALID, "key must be text, not a number");
        if (key->bytes.size > SHM_NAME_MAX)
            return REFUSE(call, HOTSHELF_TOO_LARGE, "key has %zu bytes, and the limit is %d",
                          key->bytes.size, SHM_NAME_MAX);
        *text_size += key->bytes.size;
    }
    return HOTSHELF_OK;
}

static struct union_progress *make_task(const struct request *request, size_t text_size)
{
    uint32_t count = (uint32_t)request->args[SOURCE_COUNT].number;
    struct union_progress *progress = malloc(sizeof *progress + count * sizeof(struct source) +
                                             (count + 1) * sizeof(struct bytes) + text_size);
    if (!progress)
        return NULL;
    *progress = (struct union_progress){.source_count = count,
                                        .keys = (struct bytes *)(progress->sources + count)};
    char *text = (char *)(progress->keys + count + 1);
    for (uint32_t i = 0; i <= count; i++) {
        struct bytes key = i < count ? request_item(request, i, 0).text : request->args[KEY].text;
        progress->keys[i] = bytes_keep(&text, key);
        if (i < count)
            progress->sources[i] = (struct source){progress->keys[i], 1, .position = i};
    }
    progress->destination = progress->keys[count];
    qsort(progress->keys, count + 1, sizeof *progress->keys, compare_keys);
    return progress;
}

static hotshelf_status run_through(struct call *call, struct union_progress *progress)
{
    hotshelf_status status = key_claim(call, progress->destination, true);
    for (struct budget budget = BUDGET_UNLIMITED; !status && !progress->finished;)
        status = advance(call, progress, &budget);
    reply_integer(call->reply, progress->members);
    return status;
}

static hotshelf_status zunionstore(struct call *call)
{
    const struct future *future = future_of(call);
    if (future) {
        reply_integer(call->reply, future->result);
        return future->ended ? future_collect(call) : future_await(call);
    }
    size_t text_size;
    hotshelf_status status = check_keys(call, &text_size);
    if (status)
        return status;
    struct union_progress *progress = make_task(call->request, text_size);
    if (!progress)
        return REFUSE(call, HOTSHELF_OOM, "there is no memory to hold the list in");
    status = read_options(call, progress);
    if (!status && call->request->wait && size_up(call, progress) > UNION_AT_ONCE)
        return future_start(call, &unions_task, 0, progress) ? future_await(call) : HOTSHELF_OOM;
    if (!status)
        status = run_through(call, progress);
    free(progress);
    return status;
}

static const struct param union_params[] = {
    [KEY] = {ZSET_NAME("destination")},
    [SOURCE_COUNT] = {ZSET_INTEGER("numkeys")},
    {ZSET_REST("key... [WEIGHTS weight...] [AGGREGATE SUM|MIN|MAX]"), .min = 1,
     .max = 2 * LIST_ITEMS_MAX + 3},
};

const struct command zset_unionstore = {
    .name = "ZUNIONSTORE",
    .opcode = 0x0413,
    .flags = ZSET_WRITE | COMMAND_STEPS,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1, .count_at = 2},
    PARAMS(union_params),
    .run = zunionstore,
    .help = "Stores the union of sorted sets, and replies its size.",
};
