/*
 * The engine as one of several. The host moves batches between them, and decides which leads.
 *
 * A follower stores its leader's batches as they are, so all logs of one history agree batch for
 * batch. It applies each once that is synced, and has no commit position to wait for: the host
 * sends a batch that is not yet committed only to a follower whose having it commits it.
 */
#pragma once

#include "engine/runtime/engine.h"

struct pacer;

/* Roles */

bool engine_leads(const struct engine *engine);

/* Whether it has recovered a batch that may never have reached a follower, and so shows nothing. */
bool engine_is_in_doubt(const struct engine *engine);

/* Whether the published state is one that anybody may see. */
bool engine_is_readable(const struct engine *engine);

/* Whether a leader has yet to log its jump in ids. A successor would not know that it is due. */
bool engine_owes_id_skip(const struct engine *engine);

/* A follower must be settled first. It keeps its whole log. A leader only changes its epoch. */
void engine_lead(struct engine *engine, uint64_t epoch);

/* The same for a remote follower, which first pauses coupons: see stock_guard.h. */
void engine_lead_region(struct engine *engine, uint64_t epoch);

/* Whether a leader has yet to sync the last of those pauses. It admits no write until then. */
bool engine_is_pausing_coupons(const struct engine *engine);

struct stock_at_risk {
    int64_t coupons, units;
};

/* What that would pause now. */
struct stock_at_risk engine_stock_at_risk(struct engine *engine, struct pacer *pacer);

/*
 * For a settled engine whose whole log a leader is known to have. It may then be given that
 * leader's next batches, by engine_receive(). No request may be waiting for a job.
 */
void engine_follow(struct engine *engine);

/* Whether the log and the published state agree, with nothing on its way to either. */
bool engine_is_settled(const struct engine *engine);

/* Whether it can get no further without a follower's ack, a lease, or its doubt being settled. */
bool engine_awaits_others(const struct engine *engine);

/* The last batch that has met the ack level, and that no rightful leader will ever lack. */
uint64_t engine_committed(const struct engine *engine);

/* After engine_commit(): the batch of the log that holds, or will hold, all that is published. */
uint64_t engine_shown(const struct engine *engine);

/* The batch whose facts may be on no other disk, or zero. */
uint64_t engine_doubtful(const struct engine *engine);

/* Whether nothing was ever stored, so that any leader's history may take this one's place. */
bool engine_is_blank(const struct engine *engine);

/*
 * Whether a follower has met a batch that it has no room to apply while it keeps the old state for
 * readers. Recovery needs none for that: abandon the engine, and open it again.
 */
bool engine_must_reload(const struct engine *engine);

/* What the host tells a leader. The defaults are those of a server on its own. */

/* From then on, by the monotonic clock, it publishes nothing and writes no more log. Or UNSET. */
void engine_set_lease(struct engine *engine, int64_t until_ms);
bool engine_holds_lease(const struct engine *engine);

/* While this is off, it admits no write, and goes on committing those that it has. */
void engine_take_writes(struct engine *engine, bool takes_writes);
bool engine_takes_writes(const struct engine *engine);

/* A follower whose ack counts has synced this batch. An earlier one than before is ignored. */
void engine_note_replicated(struct engine *engine, uint64_t batch);
uint64_t engine_replicated(const struct engine *engine);

/* The log */

/* The epoch in which a leader writes. */
uint64_t engine_epoch(const struct engine *engine);

/* Where it ends with the write that is under way, if there is one, and without. */
const struct log_place *engine_log_end(const struct engine *engine);
const struct log_place *engine_log_synced(const struct engine *engine);

/* Whether there are facts that have not yet been handed to the disk. */
bool engine_has_unwritten(const struct engine *engine);

/* Under HOTSHELF_ACK_MEMORY: since when published facts have not been synced. Else UNSET. */
int64_t engine_unsynced_since_ms(const struct engine *engine);

/*
 * Gives a follower a copy of its leader's next batch. -EAGAIN until more has been written, or
 * -EBADMSG if it is not the next of this log.
 */
int engine_receive(struct engine *engine, const struct batch_header *header, struct bytes facts);

/* The last batch that a follower has applied. */
const struct batch_header *engine_applied(const struct engine *engine);
