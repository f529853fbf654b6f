#include "perf/workloads/leaderboard.h"

#include <stdlib.h>

#define FIRST_SCORES 1000000
#define REDIS_BENCHMARK_DIGITS 12
#define TOP_ROWS 100
#define PAGE_ROWS 5000

struct courier {
    int64_t score;
    uint32_t first_rank, last_rank; /* from 1, of those with that score */
};

static hotshelf_value name_of(const struct side *side, struct load_request *request)
{
    return bench_long_name(request->names[0], side->leaderboard->prefix, request->subject,
                           side->leaderboard->digits);
}

static void make_increment(struct side *side, uint32_t member, uint32_t most,
                           struct load_request *request)
{
    const struct leaderboard *leaderboard = side->leaderboard;
    request->subject = member;
    hotshelf_value amount = hotshelf_arg_integer(1 + bench_random(side->random, most));
    if (leaderboard->is_set)
        LOAD_SET(request, "ZINCRBY", WORD(leaderboard->board), amount, name_of(side, request));
    else
        LOAD_SET(request, "BOARD.RECORD", WORD(leaderboard->board), name_of(side, request),
                 WORD("METRICS"), WORD("score"), amount);
    leaderboard->each[member].score += amount.integer;
}

static void make_member(void *context, uint64_t serial, struct load_request *request)
{
    make_increment(context, (uint32_t)serial, FIRST_SCORES, request);
}

static void make_update(void *context, uint64_t serial, struct load_request *request)
{
    (void)serial;
    struct side *side = context;
    uint32_t later = bench_key(side->settings, side->random, side->settings->members);
    __builtin_prefetch(&side->leaderboard->each[later]);
    make_increment(side, key_queue_exchange(&side->leaderboard->to_update, later),
                   2 * LEADERBOARD_STEP, request);
}

static void prefetch_member(void *context, uint32_t member)
{
    const struct side *side = context;
    __builtin_prefetch(&side->leaderboard->each[member]);
}

/* Other increments of the member may be in flight, so the exact check comes at the end. */
static void check_update(void *context, uint32_t member, const hotshelf_value *reply)
{
    const struct side *side = context;
    int64_t score = value_whole(reply);
    VERIFY(score > 0 && score <= side->leaderboard->each[member].score);
}

const struct load leaderboard_updates = {
    .make = make_update, .check = check_update, .prefetch = prefetch_member};

static void fill(struct side *side, const char *name, bool for_redis_benchmark)
{
    const struct settings *settings = side->settings;
    struct leaderboard *leaderboard = side->leaderboard = g_new(struct leaderboard, 1);
    *leaderboard =
        (struct leaderboard){bench_tagged(settings, name), bench_tagged(settings, "courier:"),
                             for_redis_benchmark || side->target.peer,
                             for_redis_benchmark ? REDIS_BENCHMARK_DIGITS : NAME_DIGITS,
                             bench_new_model(settings->members, sizeof(struct courier))};
    bench_progress("loading %u members", settings->members);
    if (!leaderboard->is_set)
        target_call(&side->target, "BOARD.DEFINE %s SCALE 0", leaderboard->board);
    side_run(side, (struct load){.make = make_member, .check = check_update}, settings->members);
}

void leaderboard_fill(struct side *side, bool for_redis_benchmark)
{
    fill(side, "riders", for_redis_benchmark);
}

void leaderboard_fill_named(struct side *side, const char *name)
{
    fill(side, name, false);
}

void leaderboard_fill_board(struct side *side)
{
    leaderboard_fill(side, false);
}

void leaderboard_fill_set(struct side *side)
{
    leaderboard_fill(side, true);
}

void leaderboard_free(struct side *side)
{
    if (!side->target.dir)
        target_call(&side->target, "BOARD.DROP %s", side->leaderboard->board);
    g_aligned_free(side->leaderboard->each);
    g_free(side->leaderboard);
}

static void make_rank(void *context, uint64_t serial, struct load_request *request)
{
    (void)serial;
    struct side *side = context;
    request->subject = bench_key(side->settings, side->random, side->settings->members);
    LOAD_SET(request, side->leaderboard->is_set ? "ZREVRANK" : "BOARD.RANK",
             WORD(side->leaderboard->board), name_of(side, request));
}

void leaderboard_check_rank(const struct side *side, uint32_t member, int64_t rank)
{
    const struct courier *courier = &side->leaderboard->each[member];
    VERIFY(rank >= courier->first_rank && rank <= courier->last_rank);
}

static void check_rank(void *context, uint32_t member, const hotshelf_value *reply)
{
    const struct side *side = context;
    leaderboard_check_rank(side, member,
                           side->leaderboard->is_set ? value_whole(reply) + 1
                                                     : value_whole(value_field(reply, 0)));
}

const struct load leaderboard_ranks = {
    .make = make_rank, .check = check_rank, .prefetch = prefetch_member};

/* A board's rows are [rank, member, score]. A set's are pairs, which RESP lays end to end. */
static const hotshelf_value *row_of(const hotshelf_value *rows, size_t row)
{
    if (value_field(rows, 0)->type != HOTSHELF_LIST)
        return value_field(rows, 2 * row + 1) - 1;
    const hotshelf_value *cells = value_field(rows, row);
    return value_field(cells, cells->list.count - 1) - 1;
}

static size_t count_rows(const struct side *side, const hotshelf_value *rows)
{
    VERIFY(rows->type == HOTSHELF_LIST);
    return rows->list.count / (side->target.peer ? 2 : 1);
}

static void check_rows(const struct side *side, const hotshelf_value *rows, uint32_t skipped)
{
    for (size_t i = 0; i < count_rows(side, rows); i++) {
        const hotshelf_value *row = row_of(rows, i);
        uint32_t member =
            bench_number(row->bytes, side->leaderboard->prefix, side->settings->members);
        VERIFY(value_whole(row + 1) == side->leaderboard->each[member].score);
        leaderboard_check_rank(side, member, (int64_t)(skipped + i + 1));
    }
}

static void make_top(void *context, uint64_t serial, struct load_request *request)
{
    (void)serial;
    const struct leaderboard *leaderboard = ((const struct side *)context)->leaderboard;
    if (leaderboard->is_set)
        LOAD_SET(request, "ZREVRANGE", WORD(leaderboard->board), hotshelf_arg_integer(0),
                 hotshelf_arg_integer(TOP_ROWS - 1), WORD("WITHSCORES"));
    else
        LOAD_SET(request, "BOARD.TOP", WORD(leaderboard->board), hotshelf_arg_integer(TOP_ROWS));
}

static void check_top(void *context, uint32_t subject, const hotshelf_value *reply)
{
    (void)subject;
    const struct side *side = context;
    VERIFY(count_rows(side, reply) == MIN(TOP_ROWS, side->settings->members));
    check_rows(side, reply, 0);
}

const struct load leaderboard_tops = {.make = make_top, .check = check_top, .unchanging = 1};

static int compare_best_first(const void *left, const void *right)
{
    int64_t a = ((const struct courier *)left)->score;
    int64_t b = ((const struct courier *)right)->score;
    return (a < b) - (a > b);
}

void leaderboard_rank_model(struct side *side)
{
    struct courier *each = side->leaderboard->each;
    uint32_t count = side->settings->members;
    struct courier *sorted = g_new(struct courier, count); /* with its number for a rank */
    for (uint32_t i = 0; i < count; i++)
        sorted[i] = (struct courier){each[i].score, i};
    qsort(sorted, count, sizeof *sorted, compare_best_first);
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        while (end < count && sorted[end].score == sorted[first].score)
            end++;
        for (uint32_t i = first; i < end; i++)
            each[sorted[i].first_rank] = (struct courier){sorted[i].score, first + 1, end};
    }
    g_free(sorted);
}

/* Null after the last, once it is known that none is missing. */
static const hotshelf_value *read_page(struct side *side, uint32_t skipped)
{
    const char *board = side->leaderboard->board;
    const hotshelf_value *rows =
        side->leaderboard->is_set
            ? target_call(&side->target, "ZREVRANGE %s %u %u WITHSCORES", board, skipped,
                          skipped + PAGE_ROWS - 1)
            : target_call(&side->target, "BOARD.TOP %s %d OFFSET %u", board, PAGE_ROWS, skipped);
    uint32_t left = side->settings->members - MIN(skipped, side->settings->members);
    VERIFY(count_rows(side, rows) == MIN(left, PAGE_ROWS));
    return left > 0 ? rows : NULL;
}

void leaderboard_verify(struct side *side)
{
    leaderboard_rank_model(side);
    const hotshelf_value *rows;
    for (uint32_t skipped = 0; (rows = read_page(side, skipped)); skipped += PAGE_ROWS)
        check_rows(side, rows, skipped);
}

int64_t leaderboard_surplus(struct side *side)
{
    int64_t surplus = 0;
    const hotshelf_value *rows;
    for (uint32_t skipped = 0; (rows = read_page(side, skipped)); skipped += PAGE_ROWS)
        for (size_t i = 0; i < count_rows(side, rows); i++)
            surplus +=
                value_whole(row_of(rows, i) + 1) - side->leaderboard->each[skipped + i].score;
    return surplus;
}

void leaderboard_ask_ranks(const struct side *side, const struct library *library,
                           hotshelf *attached, unsigned short random[3])
{
    const struct leaderboard *leaderboard = side->leaderboard;
    uint32_t members = side->settings->members;
    hotshelf_value board = WORD(leaderboard->board);
    char names[RANKS_AT_ONCE][NAME_SIZE];
    hotshelf_value args[RANKS_AT_ONCE][2];
    hotshelf_read reads[RANKS_AT_ONCE];
    for (size_t i = 0; i < RANKS_AT_ONCE; i++) {
        args[i][0] = board;
        args[i][1] =
            bench_name(names[i], leaderboard->prefix, bench_key(side->settings, random, members));
        reads[i] = (hotshelf_read){"BOARD.RANK", args[i], 2};
    }
    VERIFY(!library->read_many || library->read_many(attached, reads, RANKS_AT_ONCE) == 0);
    for (size_t i = 0; i < RANKS_AT_ONCE; i++) {
        hotshelf_standing standing;
        if (library->read_many) {
            VERIFY(reads[i].status == 0);
            standing.rank = hotshelf_field(reads[i].reply, "rank")->integer;
            standing.total = hotshelf_field(reads[i].reply, "total")->integer;
        } else {
            VERIFY(library->board_rank(attached, board.bytes, args[i][1].bytes, &standing) == 0);
        }
        VERIFY(standing.total == members && standing.rank >= 1 && standing.rank <= members);
    }
}
