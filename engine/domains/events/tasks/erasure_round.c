#include "engine/domains/events/tasks/erasure_round.h"

#include "engine/core/writer.h"
#include "engine/domains/events/model/erasures.h"

static int64_t due_ms(struct writer *writer)
{
    return erasures_peek(&writer->state)->round_ends_ms;
}

static hotshelf_status step(struct call *call, struct budget *budget)
{
    budget->spent += TASK_FACT_WORK;
    return writer_emit(call, HEAP_FREE, &erasure_round_ended,
                       &(struct erasure_round_ended){erasures_peek(&call->writer->state)->round});
}

const struct task erasure_round_task = {.priority = TASK_NORMAL, .due_ms = due_ms, .step = step};
