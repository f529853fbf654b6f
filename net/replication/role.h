/*
 * Every change of a node's role. Each is made durable in the file `node` before it takes effect.
 *
 *     follower -> promoting -> leader
 *
 * A node may also go back to following, or to promoting in a new epoch, from any of these. A leader
 * that steps down only loses its lease: its engine stands still, and serves reads, until it leads
 * again or a new leader has said what becomes of its log.
 */
#pragma once

#include "net/io/address.h"
#include "shm/base/failure.h"

struct replication;

/*
 * Steps down if it leads, and follows `leader`, or nobody if that is null. `client_port` is the
 * leader's, or zero if unknown. Stepping down evicts TCP sessions, except `keep_session_id`.
 */
int role_follow(struct replication *replication, const struct address *leader, uint16_t client_port,
                uint64_t keep_session_id, struct failure *failure);

/* It will lead in that epoch. `synchronous` is as in struct followers. */
int role_promote(struct replication *replication, uint64_t epoch, uint64_t synchronous,
                 struct failure *failure);

/* The rest is for this folder. */

/* For a follower: in a new era, as it cannot prove that it has every write. */
int role_promote_by_hand(struct replication *replication, struct failure *failure);

/* Before recovery: reads the file `node`, and chooses the role to start in. */
int role_read_stored(struct replication *replication, struct failure *failure);

/* After it: takes up that role. A leader with no relay is left inactive, and writes no file. */
int role_start(struct replication *replication, struct failure *failure);

/* For a node that has an id: has the server call replication in each turn. */
int role_take_turns(struct replication *replication, struct failure *failure);

/* Each turn: makes a node that is promoting the leader, once it is ready. */
void role_finish_promotion(struct replication *replication);

/* Each turn: stores the epoch of a leader that began with no log, once that has a batch. */
int role_finish_founding(struct replication *replication, struct failure *failure);

/*
 * Each turn: stores that a promoted remote follower leads, once its log shows that coupons are to
 * be paused. A crash before that leaves it a remote follower.
 */
int role_finish_leaving_remote(struct replication *replication, struct failure *failure);
