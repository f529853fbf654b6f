#include "net/cli/cluster/slot_mover.h"

#include "engine/values/topic.h"
#include "net/cli/cluster/slot_plan.h"
#include "net/io/time.h"
#include "net/toolkit/decoded.h"
#include "net/toolkit/errors.h"
#include "net/toolkit/process.h"
#include "net/toolkit/progress.h"

#include <glib.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>

#define TRIES_MAX 5 /* in a row that move nothing */
#define TRY_PAUSE_MS 200
#define POLL_MIN_MS 5
#define POLL_MAX_MS 100

struct slot_mover {
    struct router *router;
    size_t drained; /* or NO_SHARD, for a rebalance */
    const volatile sig_atomic_t *stopping;
    uint32_t moved, left;
    struct progress progress;
    char doing[2 * SHARD_NAME_MAX + 80];
};

static int give_up(struct slot_mover *mover, const char *cause)
{
    progress_clear(&mover->progress);
    return cli_error(CLI_FAILED, "%s; no data is lost, and it is safe to run this again", cause);
}

static void describe_move(struct slot_mover *mover, size_t place, const hotshelf_value *move)
{
    struct bytes stage = decoded_text(move, "stage");
    snprintf(mover->doing, sizeof mover->doing,
             "slots %" PRId64 "-%" PRId64 " on %s: %.*s, %" PRId64 " records",
             decoded_integer(move, "first"), decoded_integer(move, "last"),
             mover->router->map.shards[place].name, (int)stage.size, stage.data,
             MAX(decoded_integer(move, "records"), 0));
}

/* Sets `*is_moving` if a shard has a move. TRYAGAIN if none has, but the map lags behind them. */
static int survey(struct slot_mover *mover, bool *is_moving)
{
    struct router *router = mover->router;
    bool is_map_behind = false;
    *is_moving = false;
    for (size_t place = 0; place < router->map.count; place++) {
        if (!slot_map_is_in_use(&router->map, place) && !router->map.shards[place].leader.port)
            continue;
        const hotshelf_value *info;
        int result = router_call(router, place, "SHARD.INFO", NULL, 0, &info);
        if (result)
            return result;
        const hotshelf_value *move = hotshelf_field(info, "move");
        if (move && move->type == HOTSHELF_MAP) {
            describe_move(mover, place, move);
            *is_moving = true;
        }
        is_map_behind |= decoded_integer(info, "slots") != router->map.shards[place].slot_count;
    }
    if (*is_moving || !is_map_behind)
        return 0;
    return handle_refuse(router->handle, HOTSHELF_TRYAGAIN,
                         "the map does not agree with the shards on their slots");
}

/* Waits for the end of any move, whoever has started it. Returns an exit status. */
static int await_rest(struct slot_mover *mover)
{
    struct retries retries = {0};
    for (int pause_ms = POLL_MIN_MS; !*mover->stopping; pause_ms = MIN(2 * pause_ms, POLL_MAX_MS)) {
        bool is_moving;
        int result = survey(mover, &is_moving);
        if (result == 0 && !is_moving)
            return CLI_OK;
        if (result == 0) {
            retries = (struct retries){0};
            progress_show(&mover->progress, mover->doing, mover->moved,
                          MAX(mover->moved + mover->left, 1));
            poll(NULL, 0, pause_ms);
        } else if (!router_may_pass(result) || !router_try_again(mover->router, &retries)) {
            return give_up(mover, hotshelf_message(mover->router->handle));
        }
    }
    return give_up(mover, "interrupted; a move that is under way ends by itself");
}

static int start_move(struct slot_mover *mover, const struct slot_plan *plan)
{
    const hotshelf_value args[] = {hotshelf_arg_integer(plan->range.first),
                                   hotshelf_arg_integer(plan->range.last),
                                   typed_word(mover->router->map.shards[plan->target].name)};
    return router_call(mover->router, plan->source, "SHARD.MOVE", args, COUNT_OF(args),
                       &(const hotshelf_value *){NULL});
}

/* What the source remembers of that move, or null after a failover. */
static const hotshelf_value *ask_outcome(struct slot_mover *mover, const struct slot_plan *plan)
{
    const hotshelf_value *info;
    router_call(mover->router, plan->source, "SHARD.INFO", NULL, 0, &info);
    const hotshelf_value *move = hotshelf_field(info, "last_move");
    bool is_same = decoded_integer(move, "first") == plan->range.first &&
                   decoded_integer(move, "last") == plan->range.last;
    return is_same ? move : NULL;
}

static void report_move(struct slot_mover *mover, const struct slot_plan *plan)
{
    const struct mapped_shard *shards = mover->router->map.shards;
    uint32_t count = plan->range.last - plan->range.first + 1U;
    mover->moved += count;
    mover->left -= count;
    progress_clear(&mover->progress);
    printf("%3" PRIu32 "%%  slots %u-%u moved from %s to %s",
           mover->moved * 100 / (mover->moved + mover->left), plan->range.first, plan->range.last,
           shards[plan->source].name, shards[plan->target].name);
    const hotshelf_value *outcome = ask_outcome(mover, plan);
    if (decoded_integer(outcome, "moved") == 1)
        printf(": %" PRId64 " records, and writes waited for %" PRId64 " ms",
               decoded_integer(outcome, "records"), decoded_integer(outcome, "pause_ms"));
    putchar('\n');
    fflush(stdout);
}

static void explain_abort(struct slot_mover *mover, const struct slot_plan *plan,
                          struct failure *cause)
{
    struct bytes error = decoded_text(ask_outcome(mover, plan), "error");
    error = error.data ? error : BYTES("the move was aborted");
    fail(cause, 0, "%.*s", (int)error.size, error.data);
}

/* The map decides whether a move has happened, since its reply or its source may be lost. */
static int run_moves(struct slot_mover *mover)
{
    const struct slot_map *map = &mover->router->map;
    int status = await_rest(mover);
    for (int tries = 0; status == CLI_OK;) {
        struct slot_plan plan = slot_plan_make(map, mover->drained);
        mover->left = plan.slots_left;
        if (plan.slots_left == 0)
            break;
        int result = start_move(mover, &plan);
        struct failure cause = mover->router->handle->failure;
        if (result == HOTSHELF_NOPERM)
            return cli_error(CLI_FAILED, "%s", cause.text);
        if ((status = await_rest(mover)))
            break;
        if (map->owners[plan.range.first] == plan.target) {
            report_move(mover, &plan);
            tries = 0;
            continue;
        }
        if (result == 0)
            explain_abort(mover, &plan, &cause);
        progress_clear(&mover->progress);
        cli_error(CLI_OK, "slots %u-%u have not moved from %s to %s: %s", plan.range.first,
                  plan.range.last, map->shards[plan.source].name, map->shards[plan.target].name,
                  cause.text);
        if (++tries == TRIES_MAX)
            return give_up(mover, "too many moves in a row have failed");
        poll(NULL, 0, TRY_PAUSE_MS << (tries - 1));
        router_refresh(mover->router);
        status = await_rest(mover);
    }
    progress_clear(&mover->progress);
    return status;
}

/* A node's map may lack a shard that has just started, or a mark that has just been changed. */
static void await_current_map(struct router *router)
{
    poll(NULL, 0, MAP_LAG_MAX_MS);
    router_refresh(router);
}

int slot_mover_rebalance(struct router *router)
{
    struct slot_mover mover = {router, NO_SHARD, cli_catch_stop()};
    await_current_map(router);
    if (slot_plan_count_takers(&router->map) == 0)
        return cli_error(CLI_FAILED, "every shard is marked as drained, so none can take slots");
    int status = run_moves(&mover);
    if (status == CLI_OK)
        printf("the shards are balanced; slots moved: %" PRIu32 "\n", mover.moved);
    return status;
}

static int mark_drained(struct slot_mover *mover)
{
    struct router *router = mover->router;
    struct retries retries = {0};
    while (!router->map.shards[mover->drained].is_drained) {
        int result =
            router_call(router, mover->drained, "SHARD.DRAIN", (hotshelf_value[]){typed_word("on")},
                        1, &(const hotshelf_value *){NULL});
        if (result && !router_may_pass(result))
            return cli_error(CLI_FAILED, "%s", hotshelf_message(router->handle));
        if (*mover->stopping)
            return give_up(mover, "interrupted");
        if (!router_try_again(router, &retries))
            return give_up(mover, result ? hotshelf_message(router->handle)
                                         : "the map does not show the shard as drained");
    }
    return CLI_OK;
}

/* `consumers` has `lag`, a map from each consumer to a count. */
static int64_t longest_lag(const hotshelf_value *consumers)
{
    const hotshelf_value *lags = hotshelf_field(consumers, "lag");
    int64_t longest = 0;
    for (size_t i = 0; lags && lags->type == HOTSHELF_MAP && i < lags->list.count; i++)
        longest = MAX(longest, typed_integer(&lags->list.items[2 * i + 1]));
    return longest;
}

/* The most that any consumer has yet to acknowledge, summed over the topics. */
static int count_unread(struct router *router, size_t place, int64_t *unread)
{
    *unread = 0;
    for (size_t topic = 0; topic < TOPICS; topic++) {
        const hotshelf_value *info;
        hotshelf_value name = typed_word(topic_words[topic]);
        int result = router_call(router, place, "EVENTS.INFO", &name, 1, &info);
        if (result)
            return result;
        const hotshelf_value *tenants = hotshelf_field(info, "tenants");
        int64_t longest = longest_lag(info);
        for (size_t i = 0; tenants && tenants->type == HOTSHELF_MAP && i < tenants->list.count; i++)
            longest = MAX(longest, longest_lag(&tenants->list.items[2 * i + 1]));
        *unread += longest;
    }
    return 0;
}

static int count_letters(struct router *router, size_t place, int64_t *letters)
{
    *letters = 0;
    const hotshelf_value *reply;
    int result = router_call(router, place, "SOURCE.LIST", NULL, 0, &reply);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    for (size_t i = 0; i < typed_list(reply).count; i++) {
        struct bytes name = typed_text(&typed_list(reply).items[i]);
        g_ptr_array_add(names, g_bytes_new(name.data, name.size));
    }
    for (guint i = 0; i < names->len && result == 0; i++) {
        hotshelf_value name = hotshelf_arg((hotshelf_bytes){g_bytes_get_data(names->pdata[i], NULL),
                                                            g_bytes_get_size(names->pdata[i])});
        result = router_call(router, place, "SOURCE.INFO", &name, 1, &reply);
        *letters += result ? 0 : typed_integer(hotshelf_field(reply, "letters"));
    }
    return result;
}

static void say_whether_needed(struct router *router, size_t place)
{
    int64_t unread, letters;
    if (place == router->map.catalog)
        puts("keep it running: it has the catalog");
    else if (count_unread(router, place, &unread))
        printf("consumers may have yet to read its events: %s\n", hotshelf_message(router->handle));
    else if (unread > 0)
        printf("keep it running until consumers have read its last %" PRId64
               " events; run this again to see\n",
               unread);
    else if (count_letters(router, place, &letters))
        printf("it may have dead letters: %s\n", hotshelf_message(router->handle));
    else if (letters > 0)
        printf("keep it running until its %" PRId64 " dead letters are replayed or discarded\n",
               letters);
    else
        puts("no consumer needs its events, so it may be switched off");
}

int slot_mover_drain(struct router *router, const char *name)
{
    const struct slot_map *map = &router->map;
    await_current_map(router);
    struct slot_mover mover = {router, slot_map_find_name(map, bytes_of(name)), cli_catch_stop()};
    if (mover.drained == NO_SHARD)
        return cli_error(CLI_FAILED, "there is no shard %s", QUOTE(bytes_of(name)));
    const struct mapped_shard *shard = &map->shards[mover.drained];
    if (slot_plan_count_takers(map) == !shard->is_drained)
        return cli_error(CLI_FAILED, "no other shard can take the slots of %s", name);
    int status = mark_drained(&mover);
    if (status || (status = run_moves(&mover)))
        return status;
    if (shard->slot_count > 0)
        return give_up(&mover, "the marks of drained shards have changed meanwhile");
    printf("shard %s is drained; slots moved: %" PRIu32 "\n", name, mover.moved);
    say_whether_needed(router, mover.drained);
    return CLI_OK;
}
