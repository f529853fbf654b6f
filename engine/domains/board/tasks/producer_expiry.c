#include "engine/domains/board/tasks/producer_expiry.h"

#include "engine/domains/board/model/producer.h"
#include "engine/domains/board/tasks/board_private.h"

static bool is_idle(struct call *call, shm_ref ref, struct budget *budget)
{
    (void)budget;
    const struct producer *producer = view_peek(call->view, ref);
    return call->now_ms >= midnight_after(producer->active_ms, PRODUCER_IDLE_DAYS);
}

static int64_t next_due_ms(struct writer *writer)
{
    return daily_pass_due_ms(&board_private_of(writer)->producers, &writer->state,
                             writer->state.root->boards.count);
}

/* One pass goes through every board. A board that is defined or dropped may make it miss some. */
static hotshelf_status step(struct call *call, struct budget *budget)
{
    struct board_private *own = board_private_of(call->writer);
    const struct board_lists *lists = view_peek(call->view, call->root->board_lists);
    struct tree_entry entry = {0};
    tree_range(call->view, &lists->by_name, own->board_rank, 1, &entry);
    const struct board *board = entry.item ? view_peek(call->view, entry.item) : NULL;
    shm_ref ref = daily_pass_step(&own->producers, call,
                                  board ? &board->producers : &(struct index){0}, is_idle, budget);
    if (!own->producers.is_running) {
        own->producers.is_running = own->board_rank + 1 < lists->by_name.count;
        own->board_rank = own->producers.is_running ? own->board_rank + 1 : 0;
    }
    if (!board || !ref)
        return HOTSHELF_OK;
    const struct producer *producer = view_peek(call->view, ref);
    struct producer_forgotten fact = {board_name(board), text_at(producer, sizeof *producer),
                                      producer->active_ms};
    return writer_emit(call, HEAP_DELETE, &producer_forgotten, &fact);
}

const struct task producer_expiry_task = {
    .priority = TASK_NORMAL,
    .due_ms = next_due_ms,
    .step = step,
};
