/* What a write's handler works with: it reads the latest view, decides, and emits facts. */
#pragma once

#include "engine/state.h"
#include "engine/store/log.h"
#include "engine/zones.h"

/* The latest refusal for want of room, which undoes a whole EXEC. The host clears `status`. */
struct exhaustion {
    hotshelf_status status;
    struct refusal refusal;
};

struct writer {
    struct state state;
    struct log log;
    struct zones zones;
    bool emitted; /* since the open batch began */
    struct exhaustion exhausted;
};

/*
 * Logs a fact and applies it, or refuses for want of room. Pointers into the latest view stay
 * usable if their records were not moved or freed, and show the change.
 */
hotshelf_status writer_emit(struct call *call, enum heap_need need, const struct fact_type *type,
                            const void *fact);

/* Stores the call's time as the engine's, if it is later. writer_emit() does this first. */
hotshelf_status writer_emit_time(struct call *call);
