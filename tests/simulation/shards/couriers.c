#include "simulation/shards/couriers.h"

#include "simulation/shards/digests.h"
#include "simulation/shards/run.h"

#define REST_MIN_MS 5
#define REST_MAX_MS 200

static struct node *home_of(struct run *run, const struct courier *courier)
{
    return &run->nodes[(courier - run->network.couriers) / CHANNELS];
}

static bool has_mishap(struct run *run)
{
    return run_chance(run, run->odds.message);
}

/* Mostly short, but now and then beyond every timeout. */
static int64_t any_delay_ms(struct run *run)
{
    return run_below(run, 16U << run_below(run, 12));
}

static struct bytes bytes_in(const hotshelf_value *value)
{
    return (struct bytes){value->bytes.data, value->bytes.size};
}

static void damage_now_and_then(struct run *run, struct exchange *exchange)
{
    struct bytes *payload = &exchange->payload_arg->text;
    if (!run_chance(run, run->odds.message / 4))
        return;
    size_t at = run_below(run, payload->size);
    if (run_below(run, 2) && at > 0)
        payload->size = at;
    else
        ((uint8_t *)exchange->payload.data)[at] ^= (uint8_t)(1U << run_below(run, 8));
    exchange->is_damaged = true;
    run->statistics->damaged_messages++;
}

static void ask_next(struct run *run, struct courier *courier, const char *outcome)
{
    exchange_begin(run, &courier->exchange, "SHARD.NEXT %s%s%s",
                   shard_channel_words[(courier - run->network.couriers) % CHANNELS],
                   run->steady_ms < run->network.map_lost_until_ms ? " NOMAP" : "", outcome);
    courier->exchange.node = home_of(run, courier);
    courier->is_delivering = false;
}

static void rest(struct run *run, struct courier *courier)
{
    if (!courier->failing_since_ms)
        courier->failing_since_ms = run->steady_ms;
    int64_t failing_ms = run->steady_ms - courier->failing_since_ms;
    courier->exchange.arrives_ms += CLAMP(failing_ms, REST_MIN_MS, REST_MAX_MS);
}

static void report_failure(struct run *run, struct courier *courier, struct bytes cause)
{
    run_trace(run, "%u fails to deliver: %.*s", home_of(run, courier)->number, (int)cause.size,
              cause.data);
    ask_next(run, courier, " FAILED cause");
    exchange_attach(&courier->exchange, cause);
    rest(run, courier);
}

static void send(struct run *run, struct exchange *exchange, struct node *to, struct bytes message)
{
    exchange_begin(run, exchange, "SHARD.DELIVER message");
    exchange_attach(exchange, message);
    exchange->node = to;
    damage_now_and_then(run, exchange);
}

static void deliver(struct run *run, struct courier *courier, const hotshelf_value *items)
{
    EXPECT(run, items[NEXT_TO].integer < run->node_count, "a message is for no shard");
    struct node *from = home_of(run, courier);
    struct node *to = &run->nodes[items[NEXT_TO].integer];
    struct bytes message = bytes_in(&items[NEXT_MESSAGE]);
    struct exchange *stray = &run->network.strays[run_below(run, STRAYS_MAX)];
    run->statistics->messages++;
    if (stray->stage == EXCHANGE_IDLE && has_mishap(run)) {
        send(run, stray, to, message);
        stray->arrives_ms += any_delay_ms(run);
        run->statistics->late_messages++;
    }
    if (has_mishap(run) ||
        (from != to && run->steady_ms < MAX(from->cut_until_ms, to->cut_until_ms))) {
        report_failure(run, courier, BYTES("the message is lost"));
        return;
    }
    send(run, &courier->exchange, to, message);
    courier->exchange.arrives_ms += has_mishap(run) ? run_below(run, 300) : 0;
    courier->is_delivering = true;
}

static void bring_back(struct run *run, struct courier *courier)
{
    struct exchange *exchange = &courier->exchange;
    if (exchange->stage == EXCHANGE_BROKEN || has_mishap(run)) {
        report_failure(run, courier, BYTES("the answer is lost"));
        return;
    }
    const hotshelf_value *answer = answer_decode(&exchange->answer);
    if (exchange->status) {
        EXPECT(run, exchange->status != HOTSHELF_INVALID || exchange->is_damaged,
               "a sound message is refused: %.*s", (int)answer->bytes.size, answer->bytes.data);
        report_failure(run, courier, bytes_in(answer));
        return;
    }
    courier->failing_since_ms = 0;
    if (answer->type != HOTSHELF_BYTES) {
        ask_next(run, courier, "");
        return;
    }
    struct buffer *old = &courier->old_answer;
    ask_next(run, courier, " ANSWER bytes");
    exchange_attach(exchange,
                    old->size > 0 && has_mishap(run) ? buffer_from(old, 0) : bytes_in(answer));
    damage_now_and_then(run, exchange);
    if (run_below(run, 4) == 0) {
        buffer_rewind(old, 0);
        buffer_append(old, answer->bytes.data, answer->bytes.size);
    }
}

static int edit_map(struct run *run, struct map_decision *move)
{
    struct failure failure;
    int result = map_decide(run->map, move, &failure);
    if (result <= 0)
        return result;
    run_trace(run, "the map decides %s move %" PRId64, move->has_moved ? "for" : "against",
              move->id);
    struct node *target = &run->nodes[move->target];
    run->statistics->moves += move->has_moved;
    run->statistics->kept_moves += !move->has_moved;
    if (move->has_moved && target->is_up && run->nodes[move->source].is_up) {
        run->statistics->long_moves += engine_shard(&target->engine)->move.pages > 1;
        digests_compare_copies(run, &run->nodes[move->source], target);
    }
    return result;
}

static void decide(struct run *run, struct courier *courier, const hotshelf_value *items)
{
    struct map_decision move = {run->map->cluster,
                                home_of(run, courier)->number,
                                items[DECIDE_ID].integer,
                                items[DECIDE_FIRST].integer,
                                items[DECIDE_LAST].integer,
                                items[DECIDE_TARGET].integer,
                                items[DECIDE_IS_READY].integer};
    bool is_lost =
        run->steady_ms < run->network.map_lost_until_ms || run_chance(run, 4 * run->odds.message);
    if (is_lost) {
        if (run_below(run, 2))
            run->network.stray_decision = move;
        run->statistics->lost_decisions++;
        ask_next(run, courier, "");
        rest(run, courier);
        return;
    }
    EXPECT(run, edit_map(run, &move) >= 0, "the map cannot decide a move");
    g_autofree char *outcome =
        move.has_moved ? g_strdup_printf(" MOVED %" PRId64 " %" PRId64, move.id, move.version)
                       : g_strdup_printf(" KEPT %" PRId64, move.id);
    ask_next(run, courier, outcome);
}

static void take_next(struct run *run, struct courier *courier)
{
    struct exchange *exchange = &courier->exchange;
    const hotshelf_value *next = answer_decode(&exchange->answer);
    EXPECT(run, !exchange->status || exchange->is_damaged, "%s is refused: %.*s", exchange->text,
           (int)next->bytes.size, next->bytes.data);
    if (next->type != HOTSHELF_LIST)
        ask_next(run, courier, "");
    else if (next->list.count == DECIDE_ITEMS)
        decide(run, courier, next->list.items);
    else
        deliver(run, courier, next->list.items);
}

static void step_courier(struct run *run, struct courier *courier)
{
    struct node *home = home_of(run, courier);
    if (!home->is_up)
        return;
    if (courier->exchange.stage == EXCHANGE_IDLE || courier->life != home->life)
        ask_next(run, courier, "");
    courier->life = home->life;
    for (uint32_t hops = 1 + run_below(run, 3); hops > 0; hops--) {
        exchange_step(run, &courier->exchange);
        if (!exchange_is_over(&courier->exchange))
            return;
        (courier->is_delivering ? bring_back : take_next)(run, courier);
    }
}

void couriers_step(struct run *run)
{
    struct network *network = &run->network;
    uint32_t count = run->node_count * CHANNELS;
    for (uint32_t i = 0, first = run_below(run, count); i < count; i++)
        step_courier(run, &network->couriers[(first + i) % count]);
    for (struct exchange *stray = network->strays; stray < network->strays + STRAYS_MAX; stray++) {
        exchange_step(run, stray);
        if (exchange_is_over(stray))
            exchange_end(stray);
    }
    if (network->stray_decision.id && run_below(run, 4) == 0) {
        edit_map(run, &network->stray_decision);
        network->stray_decision.id = 0;
    }
}

void couriers_free(struct run *run)
{
    for (size_t i = 0; i < COUNT_OF(run->network.couriers); i++) {
        exchange_free(&run->network.couriers[i].exchange);
        buffer_free(&run->network.couriers[i].old_answer);
    }
    for (size_t i = 0; i < STRAYS_MAX; i++)
        exchange_free(&run->network.strays[i]);
}
