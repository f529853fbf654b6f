#include "engine/domains/board/tasks/idle_expiry.h"

#include "engine/core/shard.h"
#include "engine/domains/board/model/carry.h"
#include "engine/domains/board/model/producer.h"
#include "engine/domains/board/model/staging.h"
#include "engine/domains/board/tasks/board_private.h"
#include "engine/domains/board/tasks/drop_task.h"

static int64_t pass_due_ms(struct writer *writer, struct boards_pass *pass)
{
    return daily_pass_due_ms(&pass->daily, &writer->state, writer->state.root->boards.count);
}

/* Null after the last, or for one in a move. A board that is defined or dropped may make a pass
 * miss some. */
static const struct board *board_at(struct call *call, const struct boards_pass *pass)
{
    const struct board_lists *lists = view_peek(call->view, call->root->board_lists);
    struct tree_entry entry = {0};
    tree_range(call->view, &lists->by_name, pass->board_rank, 1, &entry);
    const struct board *board = view_peek(call->view, entry.item);
    return entry.item && shard_may_change(&call->writer->state, board_name(board)) ? board : NULL;
}

/* As daily_pass_step(), in an index of the board at hand, or null. It goes on to the next board. */
static shm_ref pass_step(struct call *call, struct boards_pass *pass, const struct index *index,
                         daily_pass_test *test, struct budget *budget)
{
    shm_ref ref =
        daily_pass_step(&pass->daily, call, index ? index : &(struct index){0}, test, budget);
    if (!pass->daily.is_running) {
        pass->daily.is_running = pass->board_rank + 1 < call->root->boards.count;
        pass->board_rank = pass->daily.is_running ? pass->board_rank + 1 : 0;
    }
    return ref;
}

static bool producer_is_idle(struct call *call, shm_ref ref, struct budget *budget)
{
    (void)budget;
    const struct producer *producer = view_peek(call->view, ref);
    return call->now_ms >= midnight_after(producer->active_ms, PRODUCER_IDLE_DAYS);
}

static int64_t producers_due_ms(struct writer *writer)
{
    return pass_due_ms(writer, &board_private_of(writer)->producers);
}

static hotshelf_status forget_producers(struct call *call, struct budget *budget)
{
    struct boards_pass *pass = &board_private_of(call->writer)->producers;
    const struct board *board = board_at(call, pass);
    shm_ref ref = pass_step(call, pass, board ? &board->producers : NULL, producer_is_idle, budget);
    if (!board || !ref)
        return HOTSHELF_OK;
    const struct producer *producer = view_peek(call->view, ref);
    struct producer_forgotten fact = {board_name(board), text_at(producer, sizeof *producer),
                                      producer->active_ms};
    return writer_emit(call, HEAP_DELETE, &producer_forgotten, &fact);
}

const struct task producer_expiry_task = {
    .priority = TASK_NORMAL,
    .due_ms = producers_due_ms,
    .step = forget_producers,
};

static bool carried_is_idle(struct call *call, shm_ref ref, struct budget *budget)
{
    (void)budget;
    return carry_is_idle(((const struct carry *)view_peek(call->view, ref))->written_ms,
                         call->now_ms);
}

static int64_t carried_due_ms(struct writer *writer)
{
    return pass_due_ms(writer, &board_private_of(writer)->carried);
}

static hotshelf_status forget_carried(struct call *call, struct budget *budget)
{
    struct boards_pass *pass = &board_private_of(call->writer)->carried;
    const struct board *board = board_at(call, pass);
    shm_ref ref = pass_step(call, pass, board ? &board->carried : NULL, carried_is_idle, budget);
    if (!board || !ref)
        return HOTSHELF_OK;
    struct bytes member = text_at(view_peek(call->view, ref), sizeof(struct carry));
    return writer_emit(call, HEAP_DELETE, &carry_forgotten,
                       &(struct carry_forgotten){board_name(board), member});
}

const struct task carry_expiry_task = {
    .priority = TASK_NORMAL,
    .due_ms = carried_due_ms,
    .step = forget_carried,
};

static int64_t staging_due_ms(struct writer *writer)
{
    return board_first_due_ms(writer, BOARD_TASK_STAGING);
}

static hotshelf_status drop_staging(struct call *call, struct budget *budget)
{
    budget->spent += TASK_FACT_WORK;
    const struct board *board = board_first_due(call->writer, BOARD_TASK_STAGING);
    return writer_emit(call, HEAP_DELETE, &staging_dropped,
                       &(struct board_fact){board_name(board)});
}

const struct task staging_expiry_task = {
    .priority = TASK_NORMAL,
    .due_ms = staging_due_ms,
    .step = drop_staging,
};
