/*
 * Checks that events can be read exactly, wherever they are. A ledger copies each event as it is
 * made, and forgets none. Readers ask for ranges of them, with or without a tenant, and expect what
 * the ledger has. Some act as a consumer, which is never to meet a gap.
 */
#pragma once

#include "support/lines.h"

#define EVENT_READERS 4

struct world;

struct event_ledger {
    struct buffer entries[TOPICS]; /* by number, from 1 */
    struct buffer bytes;
};

struct event_reader {
    struct line line; /* its `text` is null between two reads */
    struct wait wait;
    uint32_t topic;
    bool is_consumer;
    uint64_t after; /* an event's number */
    uint64_t count;
    uint64_t to_acknowledge; /* an id, or zero */
    uint64_t erasures_mark;  /* when the reply was expected */
    struct buffer expected, replied;
};

/* Before each commit of a leader's, as that may let new events leave memory. */
void event_ledger_note(struct event_ledger *ledger, struct world *world);

/* When an engine begins to lead: forgets the events that it lacks. */
void event_ledger_cut(struct event_ledger *ledger, struct world *world);

bool event_ledger_has_erasure(const struct event_ledger *ledger, struct world *world,
                              const char *user);

void event_ledger_free(struct event_ledger *ledger);

/* Lets the world's readers go on a little, as they would in a turn. */
void event_readers_step(struct world *world, const struct event_ledger *ledger);

/* Reads every event that is kept, and each tenant's counts, blocking. No job may be running. */
void event_readers_verify(struct world *world, const struct event_ledger *ledger);

void event_readers_forget(struct world *world);

/* Whether it has fetched a floor that rests on a batch which it has yet to apply. */
bool event_floor_is_ahead(const struct world *world);

/* After a start. A checkpoint that is made meanwhile lacks those events too, and may be fetched. */
void event_floor_note(struct world *world);

/* In three worlds of four, this makes the thresholds tiny. */
void event_options_choose(struct world *world, struct engine_options *options);
