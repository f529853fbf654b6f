#include "simulation/shards/exchange.h"

#include "simulation/shards/run.h"

#include <stdarg.h>

#define STALL_MAX_MS 2000

void exchange_begin(struct run *run, struct exchange *exchange, const char *format, ...)
{
    exchange_end(exchange);
    va_list arguments;
    va_start(arguments, format);
    exchange->text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    line_parse(&exchange->line, &run->table, exchange->text);
    exchange->stage = EXCHANGE_SENT;
    exchange->arrives_ms = run->steady_ms;
}

void exchange_attach(struct exchange *exchange, struct bytes payload)
{
    const char *last = exchange->line.text + (strrchr(exchange->text, ' ') + 1 - exchange->text);
    union arg *arg = exchange->line.request.args;
    while (arg->text.data != last)
        arg++;
    buffer_rewind(&exchange->payload, 0);
    INVARIANT(buffer_reserve(&exchange->payload, payload.size + 1));
    buffer_append(&exchange->payload, payload.data, payload.size);
    arg->text = buffer_from(&exchange->payload, 0);
    exchange->payload_arg = arg;
}

void exchange_end(struct exchange *exchange)
{
    struct node *node = exchange->node;
    if (exchange->stage == EXCHANGE_WAITING && node->life == exchange->life)
        engine_cancel_wait(&node->engine, &exchange->wait);
    g_free(exchange->text);
    line_free(&exchange->line);
    *exchange = (struct exchange){.payload = exchange->payload, .answer = exchange->answer};
}

void exchange_free(struct exchange *exchange)
{
    exchange_end(exchange);
    buffer_free(&exchange->payload);
    answer_free(&exchange->answer);
}

static bool is_out_of_time(const struct run *run, const struct exchange *exchange)
{
    return exchange->stage == EXCHANGE_WAITING &&
           run->steady_ms - exchange->began_ms >= exchange->wait.most_ms;
}

static bool may_run(const struct run *run, const struct exchange *exchange)
{
    struct engine *engine = &exchange->node->engine;
    if (!engine_admits(engine))
        return false;
    if (exchange->stage == EXCHANGE_WAITING)
        return is_out_of_time(run, exchange) || engine_wait_is_over(engine, &exchange->wait);
    if (exchange->stage == EXCHANGE_STALLED)
        return engine_stall_wakes(engine) != exchange->stall_wakes ||
               run->steady_ms - exchange->stalled_ms >= SECOND_MS;
    return exchange->stage == EXCHANGE_SENT;
}

static void run_once(struct run *run, struct exchange *exchange)
{
    struct engine *engine = &exchange->node->engine;
    struct request *request = &exchange->line.request;
    if (exchange->stage != EXCHANGE_WAITING)
        exchange->wait = (struct wait){.most_ms = UNSET};
    exchange->wait.resumed = exchange->stage == EXCHANGE_WAITING;
    exchange->wait.wanted = false;
    request->wait = is_out_of_time(run, exchange) ? NULL : &exchange->wait;
    size_t logged = engine->writer.log.open_size;
    exchange->status = node_run(exchange->node, request, &exchange->answer);
    EXPECT(run,
           !exchange->is_damaged ||
               (exchange->status == HOTSHELF_INVALID && engine->writer.log.open_size == logged),
           "%s has taken a damaged message", request->command->name);
    if (exchange->wait.wanted) {
        exchange->stage = EXCHANGE_WAITING;
    } else if (exchange->status == HOTSHELF_TRYAGAIN && engine_stall(engine) != STALL_NONE &&
               run->steady_ms - exchange->began_ms < STALL_MAX_MS) {
        run->statistics->stalls += exchange->stage != EXCHANGE_STALLED;
        exchange->stage = EXCHANGE_STALLED;
        exchange->stall_wakes = engine_stall_wakes(engine);
        exchange->stalled_ms = run->steady_ms;
    } else {
        exchange->stage = EXCHANGE_HELD;
        exchange->batch = engine_pending(engine);
    }
}

bool exchange_step(struct run *run, struct exchange *exchange)
{
    struct node *node = exchange->node;
    if (exchange->stage == EXCHANGE_IDLE || exchange_is_over(exchange) ||
        run->steady_ms < exchange->arrives_ms)
        return false;
    if (exchange->stage == EXCHANGE_SENT) {
        exchange->life = node->life;
        exchange->began_ms = run->steady_ms;
    }
    if (!node->is_up || node->life != exchange->life) {
        exchange->stage = EXCHANGE_BROKEN;
        return false;
    }
    bool runs = may_run(run, exchange);
    if (runs)
        run_once(run, exchange);
    if (exchange->stage != EXCHANGE_HELD)
        return false;
    if (engine_published(&node->engine) >= exchange->batch)
        exchange->stage = EXCHANGE_REPLIED;
    return runs;
}
