/*
 * Two shards hold the same conversation for every input: a report, news, and the move of all slots.
 * The input edits some of its messages and answers, each of which is then sent twice:
 *
 * - with its old checksum, when it must be refused and change nothing;
 * - with a new one, so that the edit reaches the code behind that. It may then be taken, but a page
 *   that is refused must change nothing.
 *
 * Each edit is the message's number, an operation, an offset of two bytes, a size and that many
 * bytes. All is rolled back at the end.
 */
#include "engine/sharding/message.h"
#include "fuzz/fuzz.h"
#include "simulation/shards/run.h"

#define MESSAGES 8
#define CHECKED_SHARE 256 /* one input in so many */
#define SOURCE CATALOG
#define TARGET 1

enum edit { OVERWRITE, INSERT, DELETE, CUT, EDITS };

struct conversation {
    struct run *run;
    struct bytes edits;
    uint32_t messages; /* so far */
};

/* So that the news has every kind of record. */
static const char *const catalog_changes[] = {
    "COUPON.DEFINE new STOCK 99 AMOUNT 1 DAYSTOCK 9",
    "COUPON.SCOPE new STORES 2 a b PRODUCTS 1 c",
    "COUPON.EXCLUDE new a c",
    "COUPON.EXPIRE new 1900000000000",
    "COUPON.DROP unused",
    "TODO.DEFINE new",
    "TODO.DROP unused",
};

static struct run *create_cluster(void)
{
    static struct statistics statistics;
    struct run *run = run_create(1, &statistics);
    run_limit_messages(0);
    run_ask(run, &run->nodes[CATALOG], "COUPON.DEFINE unused STOCK 0 AMOUNT 1");
    run_ask(run, &run->nodes[CATALOG], "TODO.DEFINE unused");
    for (uint32_t ticks = 0; ticks < 300; ticks++) {
        run->workload.is_on = ticks < 200;
        run_tick(run, 5);
    }
    FOR_EACH_NODE (node, run)
        node_settle(run, node);
    return run;
}

static void edit(GByteArray *message, struct bytes edits, uint32_t number)
{
    while (edits.size > 0) {
        bool applies = fuzz_take(&edits, 1) % MESSAGES == number;
        enum edit operation = fuzz_take(&edits, 1) % EDITS;
        guint offset = (guint)(fuzz_take(&edits, 2) % (message->len + 1));
        guint size = (guint)fuzz_take(&edits, 1);
        size = (guint)MIN(size, edits.size);
        struct bytes added = {edits.data, operation <= INSERT ? size : 0};
        edits = (struct bytes){edits.data + added.size, edits.size - added.size};
        if (!applies)
            continue;
        guint removed = operation == INSERT ? 0 : MIN(size, message->len - offset);
        guint rest = operation == CUT ? 0 : message->len - offset - removed;
        char *tail =
            fuzz_copy((struct bytes){(const char *)message->data + offset + removed, rest});
        g_byte_array_set_size(message, offset);
        g_byte_array_append(message, (const guint8 *)added.data, (guint)added.size);
        g_byte_array_append(message, (const guint8 *)tail, rest);
        free(tail);
    }
}

/* The reply is in the run's answer. Returns whether anything was logged. */
static bool hand_over(struct run *run, struct node *node, const char *request, struct bytes message,
                      hotshelf_status *status)
{
    struct exchange exchange = {0};
    exchange_begin(run, &exchange, "%s", request);
    exchange_attach(&exchange, message);
    g_autofree char *copy = fuzz_copy(message);
    exchange.payload_arg->text.data = copy;
    size_t logged = node->engine.writer.log.open_size;
    if (exchange.line.request.command == &shard_next) /* which otherwise ignores its arguments */
        exchange.line.request.wait = &exchange.wait;
    *status = node_run(node, &exchange.line.request, &run->answer);
    *status = exchange.wait.wanted ? HOTSHELF_OK : *status;
    exchange_free(&exchange);
    return node->engine.writer.log.open_size != logged;
}

/* It may be refused only if some message has been edited. */
static void pass(struct conversation *talk, struct node *node, const char *request,
                 const hotshelf_value *value, bool is_page)
{
    g_autofree char *copy = fuzz_copy((struct bytes){value->bytes.data, value->bytes.size});
    struct bytes sound = {copy, value->bytes.size};
    struct bytes records = sound;
    INVARIANT(message_unseal(&records));
    g_autoptr(GByteArray) edited = g_byte_array_sized_new(1);
    g_byte_array_append(edited, (const guint8 *)records.data, (guint)records.size);
    edit(edited, talk->edits, talk->messages++);

    struct buffer message = {0};
    hotshelf_status status;
    buffer_append(&message, edited->data, edited->len);
    buffer_append(&message, sound.data + records.size, sound.size - records.size);
    if (!bytes_equal(buffer_from(&message, 0), sound))
        INVARIANT(!hand_over(talk->run, node, request, buffer_from(&message, 0), &status) &&
                  status == HOTSHELF_INVALID);
    message.size = edited->len;
    message_seal(&message);
    bool has_changed = hand_over(talk->run, node, request, buffer_from(&message, 0), &status);
    INVARIANT(!status || (talk->edits.size > 0 && !(is_page && has_changed)));
    buffer_free(&message);
}

/* One message and its answer. */
static void carry(struct conversation *talk, struct node *from, const char *channel)
{
    struct run *run = talk->run;
    const hotshelf_value *next = run_ask(run, from, "SHARD.NEXT %s", channel);
    if (next->type != HOTSHELF_LIST || next->list.count != NEXT_MESSAGE_ITEMS)
        return;
    pass(talk, &run->nodes[next->list.items[NEXT_TO].integer], "SHARD.DELIVER message",
         &next->list.items[NEXT_MESSAGE], engine_shard(&from->engine)->move.stage == MOVE_FROZEN);
    const hotshelf_value *answer = answer_decode(&run->answer);
    g_autofree char *request = g_strdup_printf("SHARD.NEXT %s ANSWER bytes", channel);
    if (answer->type == HOTSHELF_BYTES)
        pass(talk, from, request, answer, false);
}

static void converse(struct conversation *talk)
{
    struct run *run = talk->run;
    struct node *source = &run->nodes[SOURCE];
    struct node *target = &run->nodes[TARGET];
    for (size_t i = 0; i < COUNT_OF(catalog_changes); i++)
        INVARIANT(run_ask(run, source, "%s", catalog_changes[i])->type != HOTSHELF_ERROR);
    run_ask(run, target, "COUPON.PAUSE daily ALL");
    run_ask(run, target, "TODO.PAUSE lasting");
    carry(talk, target, "report");
    carry(talk, target, "news");
    INVARIANT(answer_is(run_ask(run, source, "SOURCE.APPLY sole p 0 7 SLOTS 5 900"), "OK"));
    node_begin_move(run, source, ALL_SLOTS, target);
    carry(talk, source, "move");
    struct exchange decision = {0};
    exchange_begin(run, &decision, "SHARD.NEXT move MOVED %" PRId64 " 9",
                   engine_shard(&source->engine)->last_move);
    decision.line.request.wait = &decision.wait;
    node_run(source, &decision.line.request, &run->answer);
    exchange_free(&decision);
    carry(talk, source, "move");
    INVARIANT(talk->edits.size > 0 ||
              (talk->messages == MESSAGES &&
               engine_slot_access(&target->engine, 0, true) == SLOT_SERVED &&
               run_ask(run, target, "SOURCE.RANGES sole p")->list.count == 3));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct run *run;
    if (!run)
        run = create_cluster();
    struct conversation talk = {run, {(const char *)data, size}};
    struct writer_savepoint savepoints[TARGET + 1];
    for (size_t i = 0; i <= TARGET; i++) {
        struct writer *writer = &run->nodes[i].engine.writer;
        state_forget(&writer->state, 0);
        writer->state.courier_wakes = 0; /* which the ids of change logs are made from */
        savepoints[i] = writer_begin(writer);
    }
    converse(&talk);
    for (size_t i = 0; i <= TARGET; i++) {
        struct node *node = &run->nodes[i];
        writer_end(&node->engine.writer, savepoints[i], false);
        node_commit(run, node);
        if (fuzz_hash(talk.edits) % CHECKED_SHARE == 0)
            node_check_state(run, node);
    }
    return 0;
}
