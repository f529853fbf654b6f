/* What a shard's leader keeps in private memory. All of it may be lost at any time. */
#pragma once

#include "engine/core/shard.h"
#include "engine/core/writer.h"
#include "engine/sharding/sharded_form.h"

/* In place of a version, for a definition that the catalog has lost. Nothing drops it. */
#define BORN_ORPHANED INT64_C(-1)
#define CATALOG_VERSION_MAX (INT64_MAX / 2)

struct news_cursor {
    int64_t log, position;
    struct news_progress progress;
};

struct sharding {
    /* By pointer, as libhotshelf-client has the facts that note changes, but has no GLib. */
    bool (*add_change)(struct change_log *log, struct change change);

    /* In the catalog's shard */
    struct change_log news;
    struct peer {
        int64_t catalog_version, heard_ms;
        int64_t epoch, batch, reported_ms; /* of its last report */
        int64_t era;                       /* see reports.c */
    } peers[SHARDS_MAX];
    GHashTable *gathering; /* until when nothing is lent of a coupon, by its serial */
    uint64_t late_pauses;  /* that shards made by themselves, and have now reported */
    GHashTable *recounted; /* each shard's grants in a recount, by coupon's serial and shard */

    /* In every shard. A pass goes through the news up to their end. */
    struct news_cursor cursor, pass_start;
    bool rests;         /* before it makes a pass again */
    bool has_put_off;   /* something in this pass, which is therefore to be made again */
    bool is_after_loss; /* the catalog may have lost what this shard has from it */
    GHashTable *listed; /* what a pass from the news' start has named; else null */
    struct {
        uint32_t serial; /* zero for none */
        int64_t stamp;
    } scope_copy; /* the scope that is being staged */

    struct change_log reports;
    int64_t reported_through, reported_ms, reported_era;
    bool must_report;
    bool is_recounting;              /* the report that is being made is for a region's promotion */
    int64_t whole_through, whole_ms; /* of the last report that left no change out */
    int64_t confirmed_ms; /* when the last such report that the catalog has taken was made */
    GHashTable *needs;    /* how many units stalled claims want, by the coupon's serial */

    struct transfer *transfer; /* of the move that it is the source of, or null */
    int64_t page_taken_ms;     /* as a target */
    struct deletion {
        struct move move; /* that the scan is for, in that epoch */
        uint64_t epoch;
        struct key_scan {
            size_t domain, index;
            uint32_t cursor;
        } scan;
    } deletion;
    struct move_result {
        struct move move; /* its stage says how it ended; MOVE_NONE if there has been none */
        int64_t records, frozen_ms, pause_ms;
        char error[256];
    } progress, last_move;
};

struct sharding *sharding_of(struct state *state);
void sharding_destroy(struct state *state);

/* Whether a lone node has no keys and no definitions, and so may become any shard. */
bool sharding_has_no_data(const struct state *state);

/* Each has the requests that wait run again. */
void sharding_wake_stalled(struct state *state);
void sharding_wake_couriers(struct state *state);

/* For applying a fact in the catalog's shard: raises the catalog's version, and returns that. */
int64_t sharding_next_version(struct state *state);

/* The first is for the other shards to hear of, and the second for the catalog's. */
void sharding_note_news(struct state *state, struct change change);
void sharding_note_report(struct state *state, struct change change, bool is_urgent);

/* While news is taken in: notes that the catalog has that name, or asks whether it was noted. */
void sharding_note_listed(struct state *state, enum domain_number domain, struct bytes name);
bool sharding_was_listed(struct state *state, enum domain_number domain, struct bytes name);

/* Whether a definition here is an earlier one of the same name, which the catalog has dropped. */
static inline bool sharding_is_replaced(struct state *state, int64_t born, int64_t catalog_born)
{
    return born != catalog_born && born != BORN_ORPHANED && !sharding_of(state)->is_after_loss;
}

/* Brings the call's time up to another shard's, so that a moved user's time does not go back. */
hotshelf_status sharding_catch_up_with(struct call *call, int64_t time_ms);

/* For a command that cannot run beside a move. */
hotshelf_status sharding_stall_for_move(struct call *call);
