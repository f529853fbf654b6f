/* The front threads, as the writer drives them. Every call is the writer's. */
#pragma once

#include "engine/command/command_table.h"
#include "net/front/front_link.h"
#include "net/io/histogram.h"

#define FRONT_POOL_MAX 63
#define FRONT_DESCRIPTORS 3 /* that a thread may need */

struct engine;
struct front_pool;

/* All three must outlast the pool. The engine need not be open yet. */
int front_pool_start(struct front_pool **result, size_t count, struct loop *loop,
                     struct engine *engine, const struct command_table *table,
                     struct failure *failure);

/* Close every link first, and destroy the loop before the pool. Null is ignored. */
void front_pool_stop(struct front_pool *pool);
void front_pool_destroy(struct front_pool *pool);

/* Gives a connection to the thread that has the fewest: see front_link_open(). */
struct front_link *front_pool_adopt(struct front_pool *pool, int fd, SSL_CTX *tls_context,
                                    const struct front_events *events, void *owner);

/* In place of loop_run(). It then makes the links' callbacks. An error is final. */
int front_pool_run_loop(struct front_pool *pool, int64_t timeout_ms, struct failure *failure);

/* What has been done with links reaches their threads only by this. */
void front_pool_send(struct front_pool *pool);

/* As loop_freeze(), for every thread. A link with TLS ends, with an error. */
int front_pool_freeze(struct front_pool *pool);

/* A permit holds for as long as this stays the same. */
uint64_t front_pool_generation(const struct front_pool *pool);

/* Ends every permit: no request that a client sends from now on is answered under one. */
void front_pool_revoke(struct front_pool *pool);

/* The same, and waits for the reads that are running, so that the engine may be closed. */
void front_pool_recall(struct front_pool *pool);

/* A read that takes so long is run again by the writer, for its slow log. Negative for none. */
void front_pool_set_slow_us(struct front_pool *pool, int64_t slow_us);

/* Reads see no later time than this, until it is UNSET again. */
void front_pool_hold_time(struct front_pool *pool, int64_t wall_ms);

/* Adds what the threads have counted since the last call. Returns how many reads that is. */
uint64_t front_pool_collect(struct front_pool *pool,
                            uint64_t commands[TABLE_GROUPS][TABLE_GROUP_ROWS],
                            uint64_t outcomes[STATUSES], struct histogram *latencies);
