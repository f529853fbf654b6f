#include "engine/domains/board/tasks/drop_task.h"

#include "engine/core/shard.h"
#include "engine/domains/board/model/board_facts.h"
#include "engine/domains/board/model/board_rows.h"

#include <stdlib.h>

/* How many rows a request sends by itself, if it can wait and if it cannot. */
#define SENT_AT_ONCE_MAX 1000
#define SENT_IN_TRANSACTION_MAX 10000

struct sending {
    int64_t period; /* that is under way, or PERIOD_STAGED before the first */
    size_t name_size;
    char name[];
};

static uint32_t members_of(const struct period *period)
{
    return period->standings.ranking.order.count;
}

/* The first period after that one which a mirror may lack, as it may any open one. Or null. */
static const struct period *owed_after(struct state *state, const struct board *board,
                                       int64_t number)
{
    const struct period *period;
    while ((period = period_peek_from(&state->heap, board, number + 1)) &&
           board->unit != PERIOD_NONE && period->number <= board->closed_through &&
           !period_is_owed(state, period))
        number = period->number;
    return period;
}

static hotshelf_status remove_board(struct call *call, const struct board *board)
{
    if (board_has_shadow(board) || board->uncarried.first != UNSET)
        future_complete(call->writer, NULL);
    return writer_emit(call, HEAP_DELETE, &board_dropped, &(struct board_fact){board_name(board)});
}

/* Sends the next few rows, or drops the board if there are none. */
static hotshelf_status advance(struct call *call, const struct board *board, int64_t *under_way,
                               bool *is_dropped)
{
    struct state *state = &call->writer->state;
    const struct period *period = period_peek_from(&state->heap, board, *under_way);
    bool goes_on = period && period->number == *under_way && period->rows_sent < members_of(period);
    if (!goes_on)
        period = owed_after(state, board, *under_way);
    *is_dropped = !period || !changes_are_wanted(state);
    if (*is_dropped)
        return remove_board(call, board);
    hotshelf_status status = writer_emit(
        call, HEAP_UPKEEP, &period_sent,
        &(struct period_sent){board_name(board), period->number, goes_on ? period->rows_sent : 0});
    if (!status)
        *under_way = period->number;
    return status;
}

static bool owes_more_than(struct state *state, const struct board *board, size_t most)
{
    size_t rows = 0;
    for (const struct period *period = owed_after(state, board, PERIOD_STAGED);
         period && rows <= most; period = owed_after(state, board, period->number))
        rows += members_of(period);
    return rows > most;
}

static hotshelf_status start_sending(struct call *call, struct bytes name)
{
    if (!call->request->wait)
        return REFUSE(call, HOTSHELF_TOO_LARGE,
                      "board %s has too many rows to send to a mirror in one step; drop it outside "
                      "a transaction",
                      QUOTE(name));
    if (drop_under_way(call->writer))
        return future_await(call);
    struct sending *sending = malloc(sizeof *sending + name.size);
    if (!sending)
        return REFUSE(call, HOTSHELF_OOM, "there is no memory to keep track of the work in");
    *sending = (struct sending){PERIOD_STAGED, name.size};
    memcpy(sending->name, name.data, name.size);
    return future_start(call, &drop_task, 0, sending) ? future_await(call) : HOTSHELF_OOM;
}

hotshelf_status drop_begin(struct call *call, const struct board *board)
{
    struct state *state = &call->writer->state;
    if (!changes_are_wanted(state))
        return remove_board(call, board);
    if (owes_more_than(state, board,
                       call->request->wait ? SENT_AT_ONCE_MAX : SENT_IN_TRANSACTION_MAX))
        return start_sending(call, board_name(board));
    hotshelf_status status = HOTSHELF_OK;
    int64_t under_way = PERIOD_STAGED;
    for (bool is_dropped = false; !status && !is_dropped;)
        status = advance(call, board, &under_way, &is_dropped);
    return status;
}

static struct future *running(struct writer *writer)
{
    return future_find_running(writer->futures, &drop_task, UNSET);
}

const struct board *drop_under_way(struct writer *writer)
{
    const struct future *future = running(writer);
    const struct sending *sending = future ? future->progress : NULL;
    return sending ? board_named(&writer->state, (struct bytes){sending->name, sending->name_size})
                   : NULL;
}

static struct deadline first_deadline(struct writer *writer, enum board_task task)
{
    struct heap *heap = &writer->state.heap;
    const struct board_lists *lists = heap_peek(heap, writer->state.root->board_lists);
    if (lists->deadlines[task].tree.count == 0) /* as for most tasks, which every turn asks */
        return (struct deadline){UNSET, 0};
    const struct deadline_index *deadlines = &lists->deadlines[task];
    struct deadline first =
        shard_first_deadline(&writer->state, deadlines, sizeof(struct board), 0, UINT32_MAX);
    for (uint32_t rank = 1; first.record && board_is_leaving(writer, heap_peek(heap, first.record));
         rank++)
        first =
            shard_first_deadline(&writer->state, deadlines, sizeof(struct board), rank, UINT32_MAX);
    return first;
}

const struct board *board_first_due(struct writer *writer, enum board_task task)
{
    shm_ref ref = first_deadline(writer, task).record;
    return ref ? heap_peek(&writer->state.heap, ref) : NULL;
}

int64_t board_first_due_ms(struct writer *writer, enum board_task task)
{
    return first_deadline(writer, task).time;
}

static int64_t next_due_ms(struct writer *writer)
{
    return running(writer) ? 0 : UNSET;
}

static hotshelf_status step(struct call *call, struct budget *budget)
{
    struct future *future = running(call->writer);
    struct sending *sending = future->progress;
    bool is_dropped;
    budget->spent += PERIOD_ROWS_SENT_MAX * TASK_FACT_WORK / 2;
    hotshelf_status status =
        advance(call, drop_under_way(call->writer), &sending->period, &is_dropped);
    if (!status && is_dropped)
        future_complete(call->writer, future);
    return status;
}

const struct task drop_task = {
    .priority = TASK_NORMAL,
    .completes_futures = true,
    .due_ms = next_due_ms,
    .step = step,
};
