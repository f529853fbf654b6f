#include "engine/domains/shard/move_pages.h"

#include "engine/domains/shard/key_scan.h"

#define BUCKETS_PER_PAGE_MAX 2048

static void note_fact(struct state *state, const struct fact_type *type, const void *fact)
{
    struct transfer *transfer = state->sharding->transfer;
    const struct sharded_form *form = transfer->forms[type->code];
    if (form && form->note)
        form->note(state, &transfer->outflow, type, fact);
}

struct transfer *transfer_begin(struct writer *writer, const struct move *move)
{
    struct state *state = &writer->state;
    transfer_end(state);
    struct transfer *transfer = sharding_of(state)->transfer = g_new0(struct transfer, 1);
    transfer->id = move->id;
    transfer->epoch = writer->log.epoch;
    transfer->progress_ms = writer->steady_ms;
    for (size_t i = 0; i < DOMAINS; i++)
        for (size_t j = 0; j < state_domains[i]->fact_count; j++)
            transfer->forms[state_domains[i]->facts[j]->code] = state_domains[i]->sharded;
    outflow_init(&transfer->outflow, move_range(move));
    state->note_fact = note_fact;
    return transfer;
}

void transfer_end(struct state *state)
{
    struct transfer *transfer = state->sharding ? state->sharding->transfer : NULL;
    if (!transfer)
        return;
    outflow_destroy(&transfer->outflow);
    buffer_free(&transfer->backlog.bytes);
    buffer_free(&transfer->page.bytes);
    g_clear_pointer(&state->sharding->transfer, g_free);
    state->note_fact = NULL;
}

static bool is_full(const struct call *call, const struct message *message)
{
    return message->records >= message_records_max(&call->writer->state) ||
           message->bytes.size >= MESSAGE_SIZE_MAX / 2 || message->bytes.failed;
}

static enum item_outcome put(struct call *call, struct transfer *transfer, struct move_item *item)
{
    struct message *out = &transfer->backlog;
    struct message before = *out;
    enum item_outcome outcome = sharded_form_of(item->domain)->put_item(call, item, out);
    if (outcome == ITEM_BUSY) {
        out->bytes.size = before.bytes.size;
        out->records = before.records;
        outflow_mark(&transfer->outflow, *item);
    }
    return outcome;
}

/* Most keys are sent at once. Of one that is not, the first part is simply sent again. */
static hotshelf_status put_found(struct call *call, size_t domain, struct bytes key, void *context)
{
    struct transfer *transfer = context;
    struct move_item item = {(uint8_t)domain, .key = key};
    if (!outflow_has_key(&transfer->outflow, &item) &&
        put(call, transfer, &item) == ITEM_UNFINISHED)
        outflow_mark_any(&transfer->outflow, item);
    return HOTSHELF_OK;
}

static void put_large_key(struct call *call, struct transfer *transfer)
{
    struct outflow *outflow = &transfer->outflow;
    for (size_t done = 0; outflow->large_key && !is_full(call, &transfer->backlog); done++) {
        reply_pace(call->reply, done);
        if (put(call, transfer, outflow->large_key) == ITEM_SENT)
            g_clear_pointer(&outflow->large_key, g_free);
    }
}

/* Each is tried once. A part needs its key at the target, and is sent with it if that is marked. */
static void put_marked(struct call *call, struct transfer *transfer, GQueue *queue)
{
    struct outflow *outflow = &transfer->outflow;
    for (size_t left = queue->length;
         left > 0 && !outflow->large_key && !is_full(call, &transfer->backlog); left--) {
        reply_pace(call->reply, left);
        struct move_item *item = outflow_take(outflow, queue);
        if (!outflow_has_key(outflow, item) && put(call, transfer, item) == ITEM_UNFINISHED) {
            outflow->large_key = item;
            put_large_key(call, transfer);
        } else {
            g_free(item);
        }
    }
}

static void fill_backlog(struct call *call, struct transfer *transfer)
{
    for (size_t buckets = 0; !key_scan_is_over(&transfer->scan); buckets++) {
        if (buckets == BUCKETS_PER_PAGE_MAX || is_full(call, &transfer->backlog))
            return;
        reply_yield(call->reply);
        (void)key_scan_step(call, &transfer->scan, transfer->outflow.slots, put_found, transfer);
    }
    put_large_key(call, transfer);
    put_marked(call, transfer, &transfer->outflow.keys);
    put_marked(call, transfer, &transfer->outflow.parts);
}

static void cut_page(struct call *call, struct transfer *transfer)
{
    struct message *backlog = &transfer->backlog;
    struct message *page = &transfer->page;
    size_t records_max = 2 * message_records_max(&call->writer->state);
    struct bytes rest = buffer_from(&backlog->bytes, 0);
    if (backlog->records <= records_max && rest.size <= MESSAGE_SIZE_MAX) {
        rest.size = 0;
        page->records = backlog->records;
    } else {
        struct message_reader reader;
        message_reader_init(&reader, MESSAGE_PAGE);
        for (; rest.size > 0; page->records++) {
            size_t size = backlog->bytes.size - rest.size;
            if (reader.handlers[(uint8_t)rest.data[0]]->follows
                    ? size >= MESSAGE_SIZE_MAX - FACT_SIZE_MAX
                    : size >= MESSAGE_SIZE_MAX / 2 || page->records >= records_max)
                break;
            INVARIANT(message_read(&reader, &rest, call->refusal) == HOTSHELF_OK);
        }
    }
    buffer_append(&page->bytes, backlog->bytes.data, backlog->bytes.size - rest.size);
    buffer_drop(&backlog->bytes, backlog->bytes.size - rest.size);
    backlog->records -= page->records;
}

bool transfer_fill_page(struct call *call, struct transfer *transfer)
{
    transfer->page.bytes.size = transfer->page.records = 0;
    if (transfer->backlog.records == 0)
        fill_backlog(call, transfer);
    transfer->page.bytes.failed |= transfer->backlog.bytes.failed;
    if (!transfer->page.bytes.failed)
        cut_page(call, transfer);
    bool is_scanned = key_scan_is_over(&transfer->scan);
    transfer->rounds = is_scanned && !transfer->outflow.large_key ? transfer->rounds + 1 : 0;
    return is_scanned && transfer->backlog.records == 0 && outflow_is_empty(&transfer->outflow);
}
