#include "engine/domains/board/model/producer.h"

#include "engine/core/writer.h"
#include "engine/domains/board/commands/board_handlers.h"

void producers_init(struct index *producers)
{
    *producers = (struct index){.name_offset = sizeof(struct producer)};
}

static bool apply_moved(struct state *state, const void *data)
{
    const struct producer_moved *fact = data;
    struct heap *heap = &state->heap;
    const struct board *board = board_named(state, fact->board);
    if (!board)
        return false;
    shm_ref ref = index_find(&heap->latest, &board->producers, fact->producer);
    struct producer *producer =
        ref ? heap_edit(heap, ref)
            : index_upsert(heap, &board_edit(heap, board)->producers, fact->producer, &(bool){0});
    producer->last = fact->last;
    return true;
}

static const struct fact_field moved_fields[] = {
    FACT_NAME(struct producer_moved, board),
    FACT_NAME(struct producer_moved, producer),
    FACT_NUMBER(struct producer_moved, last, 0, INT64_MAX),
};

const struct fact_type producer_moved = {0x35, FIELDS(moved_fields), apply_moved};

int64_t producer_last(struct view *view, const struct board *board, struct bytes producer)
{
    shm_ref ref = index_find(view, &board->producers, producer);
    return ref ? ((const struct producer *)view_peek(view, ref))->last : -1;
}

hotshelf_status producer_admit(struct call *call, const struct board *board,
                               const struct producer_moved *fact, bool *replayed)
{
    int64_t last = producer_last(call->view, board, fact->producer);
    *replayed = fact->last <= last;
    if (last < 0 && board->producers.count >= PRODUCERS_MAX)
        return REFUSE(call, HOTSHELF_TOO_LARGE, "board %s has %d producers, which is the limit",
                      QUOTE(fact->board), PRODUCERS_MAX);
    return HOTSHELF_OK;
}

enum { SKIP_PRODUCER = 1, SKIP_NUMBER };

static const struct param skip_params[] = {
    BOARD_PARAM,
    [SKIP_PRODUCER] = {.name = "producer", .type = PARAM_NAME},
    [SKIP_NUMBER] = {.name = "n", .type = PARAM_INTEGER, .max = INT64_MAX},
};

static hotshelf_status skip(struct call *call)
{
    const union arg *args = call->request->args;
    struct producer_moved fact = {args[BOARD].text, args[SKIP_PRODUCER].text,
                                  args[SKIP_NUMBER].number};
    const struct board *board;
    bool is_past;
    hotshelf_status status = board_require(call, NULL, &board);
    if (status || (status = producer_admit(call, board, &fact, &is_past)))
        return status;
    if (!is_past)
        status = writer_emit(call, HEAP_GROW, &producer_moved, &fact);
    return status ? status : reply_ok(call->reply);
}

const struct command board_skip = {
    .name = "BOARD.SKIP",
    .opcode = 0x030e,
    .flags = COMMAND_WRITE,
    PARAMS(skip_params),
    .run = skip,
    .help = "Gives up a producer's records through number n, so that its later ones need not wait.",
};

static void reply_producer(shm_ref ref, void *context)
{
    struct call *call = context;
    struct name_copy name;
    struct producer copy;
    const struct producer *producer = view_fetch(call->view, ref, sizeof copy, &copy);
    reply_text(call->reply, text_fetch_name(call->view, ref, sizeof copy, &name));
    reply_integer(call->reply, producer->last);
}

void producers_reply(struct call *call, const struct index *producers)
{
    reply_map(call->reply, producers->count);
    for (uint32_t cursor = 0;
         (cursor = index_scan(call->view, producers, cursor, reply_producer, call)) != 0;)
        continue;
}

static void check_producer(struct audit *audit, shm_ref ref, void *context)
{
    (void)context;
    text_claim(audit, ref, sizeof(struct producer));
}

void producers_check(struct audit *audit, const struct index *producers)
{
    index_check(audit, producers, check_producer, NULL);
}
