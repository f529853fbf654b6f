/*
 * A read that is out of the ordinary goes to the writer, which has the rules for it: one that is
 * refused before it runs, is long, has a long reply, keeps being overtaken, or whose client does
 * not take its replies.
 */
#include "net/front/front_reads.h"

#include "engine/runtime/reader.h"
#include "net/front/connection.h"
#include "net/io/server_time.h"
#include "net/protocol/binary.h"
#include "net/protocol/resp.h"

#include <stdlib.h>

#define REQUEST_MAX (16 * KIB) /* a partial one is decoded again whenever more comes */
#define REPLY_MAX (256 * KIB)
#define READ_MAX_NS (2 * MS_NS)
#define TURN_NS MS_NS
#define TURN_GROUPS 16
#define COSTLY_BYTES (4 * KIB) /* of a request and its reply, after which the clock is read */
#define BACKLOGGED_MAX_MS 200
#define COUNTS_EVERY_MS 100
#define COUNTS_UNSENT_MAX MIB /* beyond which they are dropped, as the writer is stuck */

struct read_slot {
    struct connection *connection;
    size_t size; /* in the input; zero if this and all behind it are to be forwarded */
    uint32_t id;
    struct request request;
};

struct front_reads {
    struct front *front;
    struct engine_reader *reader;
    uint64_t random;
    int64_t counts_due_ms;
    int64_t turn_ends_ns, slow_ns;

    /* Of the read that is running. */
    struct pacer pacer;
    struct buffer *out;
    size_t start;
    int64_t since_ns; /* zero until it has yielded */
    bool is_cut_off;

    size_t count;
    struct read_slot slots[ENGINE_PROBES_MAX];
    struct arena arena;
    struct arena_memory memory;
};

/* Decoding */

static bool may_read(const struct front *front, const struct connection *connection)
{
    const struct front_shared *shared = front->shared;
    /* Its input has come already, so a generation that ended before that was sent is seen to. */
    if (connection->permit_state != PERMIT_HELD ||
        connection->permit.generation != atomic_load(&shared->generation))
        return false;
    /* Pairs with the release in position_post(): the view to come has what was published. */
    int64_t fresh_ms =
        atomic_load_explicit(&shared->segment->header->clocks.fresh_until_ms, memory_order_acquire);
    return server_is_fresh(fresh_ms, front->now_ms, connection->permit.max_staleness_ms) &&
           !shared->segment->header->clocks.is_withheld;
}

static bool bind_read(const struct front *front, struct frame *frame, struct read_slot *slot)
{
    const struct command *command;
    struct refusal refusal;
    if (frame_find_command(frame, front->shared->table, &command, &refusal) ||
        !engine_reader_can_run(command) ||
        command_bind(command, frame->values, frame->count, &slot->request, &refusal))
        return false;
    const struct tenant *tenant = &slot->connection->tenant;
    slot->request.tenant = tenant->name.size > 0 ? tenant : NULL;
    return !slot->request.tenant || !rights_check(&slot->request, &refusal);
}

static enum decoded decode(struct front_reads *reads, const struct connection *connection,
                           struct bytes input, struct frame *frame)
{
    struct refusal refusal;
    input.size = MIN(input.size, REQUEST_MAX);
    return connection->permit.format == &binary_format
               ? binary_decode_request(input, &reads->arena, frame, &refusal)
               : resp_decode_request(input, &(struct resp_progress){0}, &reads->arena, frame,
                                     &refusal);
}

static bool has_room(const struct front_reads *reads)
{
    return reads->count < ENGINE_PROBES_MAX && arena_has_room(&reads->arena, &reads->memory);
}

/* Input is used up only when a read runs, so whatever does not run is simply decoded again. */
static void decode_from(struct front_reads *reads, struct connection *connection)
{
    for (size_t at = connection->in_used; at < connection->in.size;) {
        if (!has_room(reads)) {
            queue_add(&reads->front->ready, &connection->in_ready);
            return;
        }
        struct bytes input = buffer_from(&connection->in, at);
        struct frame frame;
        enum decoded decoded = decode(reads, connection, input, &frame);
        if (decoded == DECODED_PARTIAL && input.size < REQUEST_MAX &&
            connection->state == CONNECTION_OPEN)
            return;
        struct read_slot *slot = &reads->slots[reads->count++];
        slot->connection = connection;
        slot->size = 0;
        if (decoded != DECODED_REQUEST || !bind_read(reads->front, &frame, slot))
            return;
        slot->id = frame.id;
        at += slot->size = frame.size;
    }
}

static void decode_group(struct front_reads *reads)
{
    struct front *front = reads->front;
    reads->count = 0;
    reads->arena = arena_of(&reads->memory);
    for (struct queue_link *link; has_room(reads) && (link = TAILQ_FIRST(&front->ready));) {
        struct connection *connection = CONNECTION_OF(link, in_ready);
        queue_remove(&front->ready, link);
        connection_mark_dirty(connection);
        if (connection->permit_state == PERMIT_ASKED)
            continue;
        if (reads->slow_ns == 0 || !may_read(front, connection))
            connection_forward(connection);
        else if (!connection->in_backlogged.queued)
            decode_from(reads, connection);
    }
}

/* Running */

static void cut_off_if_long(struct pacer *pacer)
{
    struct front_reads *reads = OWNER_OF(pacer, struct front_reads, pacer);
    int64_t now_ns = time_steady_ns();
    if (!reads->since_ns)
        reads->since_ns = now_ns;
    if (now_ns - reads->since_ns >= READ_MAX_NS || reads->out->size - reads->start > REPLY_MAX)
        reads->is_cut_off = reads->out->failed = true;
}

static bool answer(struct front_reads *reads, struct read_slot *slot)
{
    struct connection *connection = slot->connection;
    struct reply reply = {reads->out, connection->permit.format, &reads->pacer, &reads->random};
    bool is_binary = reply.format == &binary_format;
    if (is_binary)
        binary_begin_reply(reply.out, slot->id);
    hotshelf_status status;
    if (reply.out->failed || !engine_reader_run(reads->reader, &slot->request, &reply, &status) ||
        reads->is_cut_off ||
        (reads->since_ns && time_steady_ns() - reads->since_ns >= reads->slow_ns)) {
        buffer_rewind(reply.out, reads->start);
        return false;
    }
    if (is_binary)
        binary_end_frame(reply.out, reads->start);
    const struct command *command = slot->request.command;
    struct read_counts *counts = &reads->front->counts;
    count_up(&counts->commands[command->opcode >> 8][command->opcode & 0xff], 1);
    count_up(&counts->outcomes[status], 1);
    atomic_store_explicit(&connection->last_command, command, memory_order_relaxed);
    connection->untimed++;
    connection->in_used += slot->size;
    return true;
}

/* Returns whether it may have taken long. */
static bool run_slot(struct front_reads *reads, struct read_slot *slot)
{
    struct connection *connection = slot->connection;
    if (connection->permit_state != PERMIT_HELD || connection->in_backlogged.queued)
        return false;
    if (slot->size > 0 && connection_unsent_bytes(connection) >= CONNECTION_OUTPUT_FULL) {
        connection->backlogged_ms = reads->front->now_ms;
        queue_add(&reads->front->backlogged, &connection->in_backlogged);
        return false;
    }
    buffer_start_at(&connection->out, connection->out_usual);
    reads->is_cut_off = false;
    reads->out = &connection->out;
    reads->start = connection->out.size;
    reads->since_ns = reads->slow_ns < READ_MAX_NS ? time_steady_ns() : 0;
    if (slot->size == 0 || !answer(reads, slot))
        connection_forward(connection);
    return reads->since_ns || slot->size + connection->out.size - reads->start > COSTLY_BYTES;
}

static void begin_group(struct front_reads *reads)
{
    const struct front_shared *shared = reads->front->shared;
    struct request *requests[ENGINE_PROBES_MAX];
    size_t count = 0;
    for (size_t i = 0; i < reads->count; i++)
        if (reads->slots[i].size > 0)
            requests[count++] = &reads->slots[i].request;
    if (count == 0)
        return;
    const struct shm_clocks *clocks = &shared->segment->header->clocks;
    if (server_time_has_stepped(clocks)) { /* the writer follows that as soon as it is woken */
        for (size_t i = 0; i < reads->count; i++)
            reads->slots[i].size = 0;
        return;
    }
    int64_t clock_ms = server_time_ms(clocks);
    int64_t held_ms = atomic_load(&shared->held_ms);
    engine_reader_begin(reads->reader, shared->segment, MIN(clock_ms, held_ms), requests, count);
}

static void run_group(struct front_reads *reads)
{
    struct queue *ready = &reads->front->ready;
    decode_group(reads);
    begin_group(reads);
    size_t done = 0;
    while (done < reads->count &&
           !(run_slot(reads, &reads->slots[done++]) && time_steady_ns() >= reads->turn_ends_ns))
        continue;
    if (done == reads->count)
        return;
    /* The others go first in the next turn, and the one that has used up this goes last. */
    struct connection *last = reads->slots[done - 1].connection;
    while (reads->count > done) {
        struct connection *connection = reads->slots[--reads->count].connection;
        queue_remove(ready, &connection->in_ready);
        if (connection == last)
            queue_add(ready, &connection->in_ready);
        else
            queue_insert_after(ready, NULL, &connection->in_ready);
    }
}

static void send_counts_if_due(struct front_reads *reads)
{
    struct front *front = reads->front;
    if (!engine_reader_has_counts(reads->reader))
        return;
    reads->counts_due_ms = MIN(reads->counts_due_ms, front->now_ms + COUNTS_EVERY_MS);
    if (front->now_ms < reads->counts_due_ms && !engine_reader_is_full(reads->reader))
        return;
    struct buffer counts = {0};
    engine_reader_take_counts(reads->reader, &counts);
    if (!counts.failed && front->outbox.batch.size < COUNTS_UNSENT_MAX)
        outbox_try_add(&front->outbox,
                       &(struct message){MESSAGE_COUNTS, .payload = buffer_from(&counts, 0)});
    buffer_free(&counts);
    reads->counts_due_ms = UNSET;
}

static int64_t backlog_due_ms(const struct front *front)
{
    const struct queue_link *oldest = TAILQ_FIRST(&front->backlogged);
    return oldest ? OWNER_OF(oldest, const struct connection, in_backlogged)->backlogged_ms +
                        BACKLOGGED_MAX_MS
                  : UNSET;
}

void front_reads_run(struct front_reads *reads)
{
    struct front *front = reads->front;
    reads->slow_ns = atomic_load(&front->shared->slow_ns);
    reads->turn_ends_ns = time_steady_ns() + TURN_NS;
    for (size_t groups = 0; groups < TURN_GROUPS && !TAILQ_EMPTY(&front->ready); groups++) {
        pthread_mutex_lock(&front->reading);
        run_group(reads);
        pthread_mutex_unlock(&front->reading);
        send_counts_if_due(reads);
        if (time_steady_ns() >= reads->turn_ends_ns)
            break;
    }
    send_counts_if_due(reads);
    while (backlog_due_ms(front) <= front->now_ms)
        connection_forward(CONNECTION_OF(TAILQ_FIRST(&front->backlogged), in_backlogged));
}

int64_t front_reads_due_ms(const struct front_reads *reads)
{
    int64_t backlog_ms = backlog_due_ms(reads->front);
    return TAILQ_EMPTY(&reads->front->ready) ? MIN(backlog_ms, reads->counts_due_ms) : 0;
}

struct front_reads *front_reads_create(struct front *front)
{
    struct front_reads *reads = malloc(sizeof *reads);
    struct engine_reader *reader = reads ? engine_reader_create() : NULL;
    if (!reader) {
        free(reads);
        return NULL;
    }
    memset(reads, 0, offsetof(struct front_reads, memory)); /* most of that is never touched */
    reads->front = front;
    reads->reader = reader;
    reads->random = (uint64_t)time_steady_ns() ^ (uintptr_t)reads;
    reads->counts_due_ms = UNSET;
    reads->pacer.yield = cut_off_if_long;
    return reads;
}

void front_reads_destroy(struct front_reads *reads)
{
    if (reads)
        free(reads->reader);
    free(reads);
}
