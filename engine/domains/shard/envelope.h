/* What the channels share: the record that begins a message, and the reply to a courier. */
#pragma once

#include "engine/command/command.h"
#include "engine/sharding/sharding.h"

#define IDLE_WAIT_MS 500 /* so a courier that has nothing to carry is still heard from */

struct envelope {
    int64_t cluster, from, to, time_ms;
};

extern const struct fact_type envelope_record;

/* What a courier has brought back. Nothing is given if the request is run again after a wait. */
struct outcome {
    struct bytes answer, failure;
    struct {
        int64_t id; /* zero for none */
        int64_t map_version;
        bool has_moved;
    } decision;
    bool lacks_map; /* etcd cannot be reached */
    bool recounts;  /* reports are to count grants; after a failure, from the first coupon on */
};

/* Replies to SHARD.NEXT with a message. `body` may be null. */
hotshelf_status envelope_send(struct call *call, int64_t to, const struct fact_type *type,
                              const void *head, const struct buffer *body);

/* Replies to SHARD.DELIVER in the same way. */
hotshelf_status envelope_answer(struct call *call, const struct fact_type *type, const void *head,
                                const struct buffer *body);

/* Whether the request has waited already, and so has dealt with its arguments. */
static inline bool courier_has_waited(const struct call *call)
{
    return !call->request->wait || call->request->wait->resumed;
}

/*
 * Has the request run again when there may be a message, or after so long. Once that time is up, it
 * replies null.
 */
hotshelf_status courier_wait(struct call *call, int64_t most_ms);

/* Begins a log, if it is not in use, with a change for every definition. */
bool courier_open_log(struct call *call, struct change_log *log);

/* Has the ids that are given here from now on be above these. */
struct ids_raised {
    int64_t last_grant, last_run;
};

extern const struct fact_type ids_raised;

hotshelf_status ids_raise(struct call *call, struct ids_raised ids);

static inline bool shard_has_slots(const struct state *state)
{
    static const struct slot_set none;
    return memcmp(&shard_tables_of(state)->slots, &none, sizeof none) != 0;
}
