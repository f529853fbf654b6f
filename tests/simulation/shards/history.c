#include "simulation/shards/history.h"

#include "engine/domains/coupon/model/escrow.h"

static void clear_step(void *data)
{
    struct step *step = data;
    g_free(step->text);
    answer_free(&step->answer);
}

GArray *history_create(void)
{
    GArray *history = g_array_new(false, false, sizeof(struct step));
    g_array_set_clear_func(history, clear_step);
    return history;
}

static void note_coupon(struct step *step, struct state *state, struct bytes name)
{
    shm_ref ref = coupon_find(&state->heap.latest, state->root, name);
    if (!ref)
        return;
    const struct coupon *coupon = heap_peek(&state->heap, ref);
    step->born = coupon->escrow ? escrow_of(&state->heap, coupon)->born : 0;
    step->stock = coupon->options.stock;
    step->day_stock = coupon->options.day_stock;
}

uint64_t history_add(struct run *run, const struct exchange *exchange, enum judge judge)
{
    struct engine *engine = &exchange->node->engine;
    const struct shard_state *shard = engine_shard(engine);
    struct step step = {.text = g_strdup(exchange->text),
                        .status = exchange->status,
                        .judge = judge,
                        .node = exchange->node->number,
                        .batch = node_latest_batch(exchange->node),
                        .serial = ++run->statistics->requests,
                        .time_ms = engine_now_ms(engine),
                        .catalog_version = shard ? shard->catalog_version : 0,
                        .catalog_heard = shard ? shard->catalog_heard : 0};
    buffer_append(&step.answer.frame, exchange->answer.frame.data, exchange->answer.frame.size);
    if (judge == BY_MODEL)
        note_coupon(&step, &engine->writer.state, exchange->line.request.args[0].text);
    if (run->is_traced) {
        g_autofree char *reply = history_describe(answer_decode(&step.answer), NULL);
        run_trace(run, "%u runs %s in batch %" PRIu64 " at %" PRId64 ": %s", step.node, step.text,
                  step.batch, step.time_ms, reply);
    }
    g_array_append_val(run->history, step);
    return step.serial;
}

void history_acknowledge(struct run *run, uint64_t serial)
{
    size_t index = run->history->len - 1;
    while (history_at(run, index)->serial != serial)
        index--;
    history_at(run, index)->is_acknowledged = true;
}

void history_strike_lost(struct run *run, const struct node *node, uint64_t batch)
{
    for (guint index = run->history->len; index-- > 0;) {
        const struct step *step = history_at(run, index);
        if (step->node != node->number || step->batch <= batch)
            continue;
        EXPECT(run, !step->is_acknowledged, "an acknowledged write was lost: %s", step->text);
        g_array_remove_index(run->history, index);
        run->statistics->lost_requests++;
    }
}

static bool is_skipped(const hotshelf_value *key, const char *const *skipped)
{
    while (skipped && *skipped)
        if (answer_is(key, *skipped++))
            return true;
    return false;
}

static void describe(GString *out, const hotshelf_value *value, const char *const *skipped)
{
    bool is_map = value->type == HOTSHELF_MAP;
    if (value->type == HOTSHELF_BYTES || value->type == HOTSHELF_ERROR) {
        g_string_append_len(out, value->bytes.data, (gssize)value->bytes.size);
    } else if (is_map || value->type == HOTSHELF_LIST) {
        g_string_append_c(out, '[');
        for (size_t i = 0; i < value->list.count << is_map; i++) {
            if (is_map && i % 2 == 0 && is_skipped(&value->list.items[i], skipped))
                i++;
            else
                describe(out, &value->list.items[i], skipped);
        }
        g_string_append_c(out, ']');
    } else if (value->type == HOTSHELF_NULL) {
        g_string_append_c(out, '-');
    } else {
        char digits[24];
        g_string_append_len(out, digits,
                            snprintf(digits, sizeof digits, "%" PRId64, value->integer));
    }
    g_string_append_c(out, ' ');
}

char *history_describe(const hotshelf_value *value, const char *const *skipped)
{
    GString *out = g_string_new("");
    describe(out, value, skipped);
    return g_string_free(out, false);
}
