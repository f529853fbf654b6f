/*
 * The model: what has become of each write, as far as any client knows. Each write has a number,
 * and a name that it alone puts into the data, so any read shows whether it has taken effect.
 *
 * A write is committed once it has been acknowledged, or shown by any node. It must then be on two
 * disks, and must last. One that was refused must never show, and one with no answer may or may
 * not.
 */
#pragma once

#include "shm/base/bytes.h"

#define WRITE_NAME_FORMAT "~%u~"

enum write_kind {
    WRITE_MEMBER,      /* adds its name to a sorted set */
    WRITE_TRANSACTION, /* adds it to two, and counts up a total, in one EXEC */
    WRITE_CLAIM,       /* claims the coupon, for a user of that name */
    WRITE_KINDS,
};

/* Returns the coupon's stock. */
uint32_t ledger_start(void);

/* Returns the number of a write that is about to be sent. They count from zero. */
uint32_t ledger_add(enum write_kind kind);
uint32_t ledger_size(void);
enum write_kind ledger_kind(uint32_t number);

/* Looks for the names of writes in what has gone to a node's disk. */
void ledger_note_stored(uint32_t node, struct bytes data);

/* `result` is a transaction's total, or a claim's grant; otherwise zero. */
void ledger_acknowledge(uint32_t number, uint64_t connection, int64_t result);
void ledger_refuse(uint32_t number, bool is_sold_out);

struct sighting {
    uint32_t number;
    bool is_present;
    int64_t grant; /* of a claim that is present */
    uint64_t connection;
    int64_t asked_us;
    bool is_final; /* the nodes agree, and no write is on its way */
};

void ledger_observe(const struct sighting *sighting);

/* After a final sighting of every write: what a node counts must be what those add up to. */
void ledger_check_totals(int64_t members, int64_t transactions, int64_t grants);
