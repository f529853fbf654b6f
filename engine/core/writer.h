/* What a write's handler works with: it reads the latest view, decides, and emits facts. */
#pragma once

#include "engine/core/domain.h"
#include "engine/core/shard_state.h"
#include "engine/core/state.h"
#include "engine/wal/log.h"

struct command;

/* The room in the open batch that writer_step() asks for. */
#define WRITER_STEP_LOG_BYTES (2 * FACT_SIZE_MAX)

/*
 * The latest refusal that undoes a whole EXEC: for want of memory or, as TRYAGAIN, because a
 * command has to wait for a task.
 */
struct exhaustion {
    hotshelf_status status;
    struct refusal refusal;
};

struct futures;
struct scheduler;

struct writer {
    struct state state;
    struct log log;
    bool emitted;    /* since the open batch began */
    uint64_t effort; /* a running count, in which a usual fact is one */
    bool is_in_transaction;
    struct exhaustion exhausted;
    bool memory_was_coming; /* when a step last found none: see defrag_could_help() */
    enum stall stall;       /* of the last request; the host clears it */
    int64_t steady_ms;      /* the monotonic clock */
    /* Optional: see engine_audit_nested(). */
    void (*audit_nested)(void *context, const struct command *command,
                         const struct request *request, hotshelf_status status);
    void *audit_context;
    struct scheduler *scheduler;
    struct futures *futures;
    void *domains[DOMAINS];
};

/* These cover all but the state and the log. The writer starts as zeros. Fails with -ENOMEM. */
int writer_init(struct writer *writer);
void writer_destroy(struct writer *writer);

/* A domain's own memory, which starts as zeros. It is not shared, stored or rolled back. */
static inline void *writer_private(const struct writer *writer, enum domain_number domain)
{
    return writer->domains[domain - 1];
}

/* The state at the start of an EXEC, or of a command of many facts. */
struct writer_savepoint {
    struct heap_savepoint heap;
    size_t log_size;
    uint64_t undo_position;
};

/* No batch may end between these, so all within is seen and stored as one step. */
struct writer_savepoint writer_begin(struct writer *writer);
void writer_end(struct writer *writer, struct writer_savepoint savepoint, bool keep);

/*
 * Logs a fact and applies it, or refuses for want of room. Pointers into the latest view stay
 * usable if their records were not moved or freed, and show the change.
 */
hotshelf_status writer_emit(struct call *call, enum heap_need need, const struct fact_type *type,
                            const void *fact);

/* Refuses as that would if the open batch has no room for a step, and changes nothing. */
hotshelf_status writer_check_log_room(struct call *call);

/*
 * The same in two parts, for a few facts that stand or fall together and are one step of the
 * heap's. The first makes room, and stores the call's time as the engine's.
 */
hotshelf_status writer_step(struct call *call, enum heap_need need);
void writer_add(struct call *call, const struct fact_type *type, const void *fact);

/*
 * As writer_emit(), for a fact that another shard has made, and so may not fit the state. That is a
 * CONFLICT, after which the caller's savepoint must be rolled back.
 */
hotshelf_status writer_emit_foreign(struct call *call, enum heap_need need,
                                    const struct fact_type *type, const void *fact);

/* Makes the refusal that has just been set, which is TRYAGAIN, a stall. An EXEC stalls whole. */
hotshelf_status writer_stall(struct call *call, enum stall stall);

/*
 * Works out the promise (see margins.h) from the data. Steps do this for themselves, as often as
 * it could matter, but replay does not.
 */
void writer_count_promise(struct state *state);
