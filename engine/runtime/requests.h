/* What a host needs in order to run reads in the middle of a long request: see pacer.h. */
#pragma once

#include "engine/runtime/engine.h"

/* What the interrupted request has to find as it left it. */
struct engine_suspension {
    int64_t clock_ms;
    bool is_in_transaction, transaction_writes;
    hotshelf_status transaction_status;
    struct refusal transaction_refusal;
};

/*
 * Between these two the host may set the time, and run reads of the published state, alone or in
 * transactions. It may not write, probe, run tasks or commit. Afterwards the time is again that
 * of the interrupted request, until it is next set.
 */
struct engine_suspension engine_suspend(struct engine *engine);
void engine_resume(struct engine *engine, const struct engine_suspension *suspension);

/*
 * After the time is set within a suspension. The interrupted write comes after these reads, so they
 * must not see a deadline pass that it will yet find ahead.
 */
void engine_hold_time(struct engine *engine, const struct engine_suspension *suspension);

/* Has a rollback of the open transaction yield to this pacer. */
void engine_pace_transaction(struct engine *engine, struct pacer *pacer);
