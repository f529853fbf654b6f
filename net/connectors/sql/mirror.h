/*
 * One run of hotshelf-sql: its database, its server, and the mirror's own rows. A function that
 * returns false has left the cause in `database.failure`.
 */
#pragma once

#include "engine/values/hash_slot.h"
#include "net/connectors/tables/upserts.h"
#include "net/toolkit/decoded.h"
#include "net/toolkit/errors.h"
#include "net/toolkit/words.h"

/* The first copy has this many steps: each followed table, and then all collections. */
#define COPY_STEPS (MIRROR_PERIODS + 1)

/* The row of hotshelf_mirror. What it lacks is zero. */
struct mirror_state {
    struct kept_name consumer;
    size_t consumer_size; /* zero until it has been registered */
    int64_t schema_version;
    int64_t commits; /* compared and set by each transaction, which fences off other connectors */
    int64_t tables_copied;
    int64_t copying_rows; /* of a large collection, while that is being written */
    int64_t arrivals;
    int64_t last_grant, last_ticket, last_event;
    int64_t changed_ms;   /* the server's time at the latest change */
    int64_t caught_up_ms; /* and when it last had nothing more to give */
};

/* A row of hotshelf_shards. It is all zeros until the mirror has registered there. */
struct shard_position {
    int64_t log;        /* the id of the log that the other ids are of. Zero for a lone server */
    int64_t change_id;  /* the tables have every change up to this one */
    int64_t settled_id; /* and the scopes and periods too. It is what the shard is told */
    int64_t has_gap;    /* a recopy has registered here, and has yet to begin its scans */

    /* As of `change_id`: */
    int64_t last_move; /* that has taken slots away, or never will */
    int64_t catalog_version;
    struct slot_set slots;
};

/* Why a shard's next change cannot be applied yet: see merging.h. */
struct hold {
    enum { HOLD_NONE, HOLD_FOR_MOVE, HOLD_FOR_CATALOG, HOLD_FOR_ALL } kind;
    int64_t id; /* of that change */
    const struct shard_link *other;
    int64_t wanted; /* the move or the version that the other has to reach */
    bool is_old;    /* each shard has had a turn since */
};

struct shard_link {
    char name[SHARD_NAME_MAX + 1]; /* empty unless the map has it */
    bool is_running;
    hotshelf *handle;
    int64_t log; /* that it was last seen to have */
    struct shard_position at, stored;
    struct slot_set covering;      /* see shards_cover() */
    int64_t accepts_loss_until_id; /* for a recopy, which mends what the shard had lost by then */

    struct hold hold;
    bool is_caught_up; /* its last turn reached its latest change */
    bool has_drop_id;
    int64_t drop_id; /* its latest change, after the catalog's were held at a drop */
};

/* Whether the position is in the log that the shard has. One from before the cluster names none. */
static inline bool shard_link_is_followed(const struct shard_link *shard)
{
    return shard->at.change_id > 0 && (shard->at.log == 0 || shard->at.log == shard->log);
}

struct mirror {
    struct database database;
    hotshelf *entry; /* from the command line. In a cluster, it routes */
    bool is_by_port, is_sharded;
    int64_t mapped_ms;
    struct shard_link shards[SHARDS_MAX], *catalog; /* by their numbers */
    struct shard_link *shard; /* the chosen one, which is what "the server" means */
    hotshelf *server;         /* its handle */

    struct mirror_state state;
    bool needs_person; /* the failure will not pass by itself */
    bool is_overtaken; /* it is that another connector has committed */
    bool is_in_transaction;
    struct upserts upserts[TABLES];
    size_t unwritten;
};

void mirror_init(struct mirror *mirror);
void mirror_free(struct mirror *mirror);
void mirror_close_shards(struct mirror *mirror);

static inline void mirror_choose(struct mirror *mirror, struct shard_link *shard)
{
    mirror->shard = shard;
    mirror->server = shard->handle;
}

static inline int64_t mirror_shard_number(const struct mirror *mirror)
{
    return mirror->shard - mirror->shards;
}

/* These store a cause, and return false. The second is for one that needs a person. */
__attribute__((format(printf, 2, 3))) bool mirror_fail(struct mirror *mirror, const char *format,
                                                       ...);
__attribute__((format(printf, 2, 3))) bool mirror_stop(struct mirror *mirror, const char *format,
                                                       ...);

/* Prints the cause, and returns the exit status. */
int mirror_report(const struct mirror *mirror);

/* Checks the schema, which with write access it creates or migrates, and loads the state. */
bool mirror_open(struct mirror *mirror);
bool mirror_load(struct mirror *mirror);
void mirror_clear_positions(struct mirror *mirror); /* in memory */

/* For how long the slowest database may need to write the large collection in hand, if any. */
static inline int64_t mirror_busy_ms(const struct mirror *mirror)
{
    return mirror->state.copying_rows / 5;
}

static inline hotshelf_value mirror_consumer(const struct mirror *mirror)
{
    return words_arg((struct bytes){mirror->state.consumer.bytes, mirror->state.consumer_size});
}

/*
 * Begins a transaction, unless there is one, by locking the mirror's row. Fails if another
 * connector has committed meanwhile.
 */
bool mirror_lock(struct mirror *mirror);

/* Fails in that way. */
bool mirror_give_way(struct mirror *mirror);

/* Gathers a whole row. mirror_flush() writes those, and so must come before any other statement. */
bool mirror_add(struct mirror *mirror, const struct table *table, const hotshelf_value *row);
bool mirror_flush(struct mirror *mirror);

/* Commits the rows together with the state and the shards' positions. */
bool mirror_commit(struct mirror *mirror);

/* After any failure. The state has to be loaded again. */
void mirror_roll_back(struct mirror *mirror);

/*
 * A name under which what has left the server is safe from its successor. `old` has its row, and
 * gets the text.
 */
hotshelf_value mirror_name_aside(const struct mirror *mirror, hotshelf_value name,
                                 const struct table *table, struct row_list *old);

/* The value of a row's column, by name. */
#define COLUMN(table, row, name) (&(row)[table_column(table, name)])
