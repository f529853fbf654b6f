/* A big leaderboard: score updates, ranks, and a local caller's ranks beside a saturated writer. */
#include "caller.h"
#include "load.h"

#include <glib.h>
#include <stdio.h>
#include <stdlib.h>

#define PREFIX "courier:"
#define FIRST_SCORES 1000000
#define INCREMENT_MAX                                                                              \
    10000 /* some thousands of places, so that an update changes leaf and parent */
#define PAGE 5000

/* What a member's replies must agree with. Ties may come in any order. */
struct expected {
    uint32_t score;
    uint32_t first_rank, last_rank; /* from 1; worked out between updates and ranks */
};

struct side {
    const struct settings *settings;
    struct target target;
    struct expected *members;
    unsigned short random[3];
};

static void make_increment(struct side *side, uint32_t member, uint32_t amount,
                           struct load_request *request)
{
    hotshelf_value name = bench_name(request->names[0], PREFIX, member);
    request->subject = member;
    side->members[member].score += amount;
    if (side->target.is_peer)
        LOAD_SET(request, "ZINCRBY", WORD("riders"), hotshelf_arg_integer(amount), name);
    else
        LOAD_SET(request, "BOARD.RECORD", WORD("riders"), name, WORD("METRICS"), WORD("score"),
                 hotshelf_arg_integer(amount));
}

static void make_member(void *context, uint64_t serial, struct load_request *request)
{
    struct side *side = context;
    make_increment(side, (uint32_t)serial, 1 + bench_random(side->random, FIRST_SCORES), request);
}

static void make_update(void *context, uint64_t serial, struct load_request *request)
{
    (void)serial;
    struct side *side = context;
    uint32_t member = bench_random(side->random, side->settings->members);
    make_increment(side, member, 1 + bench_random(side->random, INCREMENT_MAX), request);
}

/* Other increments of the member may be in flight, so the exact check comes at the end. */
static void check_update(void *context, uint32_t member, const hotshelf_value *reply)
{
    const struct side *side = context;
    VERIFY(reply->type == HOTSHELF_DECIMAL && reply->decimal.units > 0 &&
           reply->decimal.units <= side->members[member].score);
}

static void check_peer_update(void *context, uint32_t member, const redisReply *reply)
{
    const struct side *side = context;
    int64_t score = reply->type == REDIS_REPLY_STRING ? strtoll(reply->str, NULL, 10) : 0;
    VERIFY(score > 0 && score <= side->members[member].score);
}

static double run_updates(struct side *side, uint64_t first_scores)
{
    struct load load = {side, first_scores ? make_member : make_update, check_update,
                        check_peer_update};
    return load_run(&side->target, side->settings, &load, first_scores);
}

static void make_rank(void *context, uint64_t serial, struct load_request *request)
{
    (void)serial;
    struct side *side = context;
    request->subject = bench_random(side->random, side->settings->members);
    __builtin_prefetch(&side->members[request->subject]);
    hotshelf_value name = bench_name(request->names[0], PREFIX, request->subject);
    LOAD_SET(request, side->target.is_peer ? "ZREVRANK" : "BOARD.RANK", WORD("riders"), name);
}

static void verify_rank(const struct side *side, uint32_t member, int64_t rank)
{
    VERIFY(rank >= side->members[member].first_rank && rank <= side->members[member].last_rank);
}

static void check_rank(void *context, uint32_t member, const hotshelf_value *reply)
{
    const hotshelf_value *rank = hotshelf_field(reply, "rank");
    verify_rank(context, member, rank ? rank->integer : 0);
}

static void check_peer_rank(void *context, uint32_t member, const redisReply *reply)
{
    verify_rank(context, member, reply->type == REDIS_REPLY_INTEGER ? reply->integer + 1 : 0);
}

static int compare_best_first(const void *left, const void *right)
{
    uint32_t a = (*(struct expected *const *)left)->score;
    uint32_t b = (*(struct expected *const *)right)->score;
    return (a < b) - (a > b);
}

static void work_out_ranks(struct side *side)
{
    uint32_t count = side->settings->members;
    struct expected **sorted = g_new(struct expected *, count);
    for (uint32_t i = 0; i < count; i++)
        sorted[i] = &side->members[i];
    qsort(sorted, count, sizeof(struct expected *), compare_best_first);
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        while (end < count && sorted[end]->score == sorted[first]->score)
            end++;
        for (uint32_t i = first; i < end; i++)
            *sorted[i] = (struct expected){sorted[i]->score, first + 1, end};
    }
    g_free(sorted);
}

static void verify_row(const struct side *side, int64_t rank, hotshelf_bytes name, int64_t score)
{
    uint32_t member = bench_number(name, PREFIX, side->settings->members);
    VERIFY(score == side->members[member].score);
    verify_rank(side, member, rank);
}

/* Reads the whole board back. */
static void verify_board(struct side *side)
{
    work_out_ranks(side);
    uint32_t rank = 0;
    for (uint32_t first = 0; first <= side->settings->members; first += PAGE) {
        if (side->target.is_peer) {
            redisReply *page = target_peer_call(&side->target, "ZREVRANGE riders %u %u WITHSCORES",
                                                first, first + PAGE - 1);
            for (redisReply **pair = page->element; pair < page->element + page->elements;
                 pair += 2)
                verify_row(side, ++rank, hotshelf_str(pair[0]->str),
                           strtoll(pair[1]->str, NULL, 10));
            freeReplyObject(page);
            continue;
        }
        hotshelf_items rows =
            target_call(&side->target, "BOARD.TOP riders %d OFFSET %u", PAGE, first)->list;
        for (size_t i = 0; i < rows.count; i++) {
            const hotshelf_value *row = rows.items[i].list.items;
            verify_row(side, ++rank, row[1].bytes, row[2].decimal.units);
        }
    }
    VERIFY(rank == side->settings->members);
}

/* A caller on the server's machine: attached to hotshelf, and on the peer's Unix socket. */
struct local {
    uint32_t members;
    unsigned short random[3];
    struct target target;
};

static void ask_rank(void *context)
{
    struct local *local = context;
    char text[NAME_SIZE];
    hotshelf_bytes name =
        bench_name(text, PREFIX, bench_random(local->random, local->members)).bytes;
    if (local->target.redis) {
        redisReply *reply =
            target_peer_call(&local->target, "ZREVRANK riders %b", name.data, name.size);
        VERIFY(reply->type == REDIS_REPLY_INTEGER && reply->integer < local->members);
        freeReplyObject(reply);
        return;
    }
    hotshelf_standing standing;
    VERIFY(hotshelf_board_rank(local->target.handle, hotshelf_str("riders"), name, &standing) == 0);
    VERIFY(standing.total == local->members && standing.rank >= 1 &&
           standing.rank <= standing.total);
}

static void open_local(struct local *local, const struct side *side)
{
    *local = (struct local){side->settings->members, {1, 2, (uint16_t)side->settings->seed}};
    char *socket_path = g_build_filename(side->target.dir, "peer.sock", NULL);
    if (side->target.is_peer)
        local->target.redis = redisConnectUnix(socket_path);
    else if (hotshelf_attach(&local->target.handle, side->target.dir, NULL))
        bench_fail("%s", hotshelf_message(local->target.handle));
    g_free(socket_path);
}

static void measure_local(struct side sides[TARGETS])
{
    const struct settings *settings = sides[0].settings;
    struct local locals[TARGETS];
    for (size_t i = 0; i < TARGETS; i++)
        open_local(&locals[i], &sides[i]);
    double rates[TARGETS][ROUNDS_MAX];
    double p99_us[TARGETS][ROUNDS_MAX];
    double updates[TARGETS][ROUNDS_MAX];
    double idle_p99_us[ROUNDS_MAX];
    for (size_t round = 0; round < settings->rounds; round++) {
        struct caller caller;
        caller_start(&caller, ask_rank, &locals[HOTSHELF]);
        g_usleep((gulong)settings->round_ms * 1000 / 3);
        idle_p99_us[round] = caller_stop(&caller).p99_us;
        for (size_t i = 0; i < TARGETS; i++) {
            caller_start(&caller, ask_rank, &locals[i]);
            updates[i][round] = run_updates(&sides[i], 0);
            struct caller_result result = caller_stop(&caller);
            rates[i][round] = result.rate;
            p99_us[i][round] = result.p99_us;
        }
    }
    report_rates("rank by one local caller, under load", rates, settings->rounds);
    report_rates("  score updates meanwhile", updates, settings->rounds);
    printf("  p99 of a rank: %.1f us (%.1f us with no load); peer %.0f us\n",
           bench_quantile(p99_us[HOTSHELF], settings->rounds, 0.5),
           bench_quantile(idle_p99_us, settings->rounds, 0.5),
           bench_quantile(p99_us[PEER], settings->rounds, 0.5));
    hotshelf_close(locals[HOTSHELF].target.handle);
    redisFree(locals[PEER].target.redis);
}

static void measure_pipelined(struct side sides[TARGETS])
{
    const struct settings *settings = sides[0].settings;
    double rates[TARGETS][ROUNDS_MAX];
    for (size_t round = 0; round < settings->rounds; round++)
        for (size_t i = 0; i < TARGETS; i++)
            rates[i][round] = run_updates(&sides[i], 0);
    for (size_t i = 0; i < TARGETS; i++)
        verify_board(&sides[i]);
    report_rates("score update", rates, settings->rounds);

    for (size_t round = 0; round < settings->rounds; round++)
        for (size_t i = 0; i < TARGETS; i++)
            rates[i][round] =
                load_run(&sides[i].target, settings,
                         &(struct load){&sides[i], make_rank, check_rank, check_peer_rank}, 0);
    report_rates("rank of a member", rates, settings->rounds);
}

void board_bench(const struct settings *settings)
{
    bench_progress("loading %u members into each server", settings->members);
    struct side sides[TARGETS];
    for (size_t i = 0; i < TARGETS; i++) {
        sides[i] = (struct side){
            .settings = settings,
            .members = g_new0(struct expected, settings->members),
            .random = {0, (uint16_t)settings->seed, (uint16_t)(settings->seed >> 16)}};
        target_start(&sides[i].target, i == PEER, settings, NULL);
        if (i == HOTSHELF)
            target_call(&sides[i].target, "BOARD.DEFINE riders SCALE 0");
        run_updates(&sides[i], settings->members);
    }
    measure_pipelined(sides);
    measure_local(sides);
    for (size_t i = 0; i < TARGETS; i++) {
        verify_board(&sides[i]);
        target_stop(&sides[i].target);
        g_free(sides[i].members);
    }
}
