/*
 * A message between shards is a run of records, each encoded as a fact is. The first says what the
 * message is. Some records are facts. The others have codes from 0x80 on, which only have to differ
 * among messages. Messages may be lost, repeated or late, so each states totals, never differences.
 *
 * A checksum follows the last record: a number that changed on the way could sell stock twice.
 */
#pragma once

#include "engine/core/call.h"
#include "engine/core/fact.h"

#define MESSAGE_SIZE_MAX (3 * MIB)

enum message_kind {
    MESSAGE_NEWS,   /* definitions and loans of stock, from the catalog's shard */
    MESSAGE_REPORT, /* what has been spent, to the catalog's shard */
    MESSAGE_PAGE,   /* keys that are moving. Each record's first field is its key */
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): rows leave out the last fields
struct record_handler {
    enum message_kind kind;
    const struct fact_type *type;
    /* In a page it may be null, for a fact that is emitted as it comes. */
    hotshelf_status (*take)(struct call *call, const void *record);
    bool is_for_catalog_too; /* news that the catalog's shard takes from itself */
    bool is_of_all_slots;    /* in a page: as in struct sharded_form. `take` checks the slots */
    bool follows;            /* the record before it is not whole alone, so no page ends there */
};

struct message {
    struct buffer bytes;
    size_t records;
};

void message_put(struct message *message, const struct fact_type *type, const void *record);

/* The first appends the checksum. The second takes it off, or is false if it does not match. */
void message_seal(struct buffer *bytes);
bool message_unseal(struct bytes *bytes);

/* Takes the next record, if it is a sound one of that type. */
bool message_take(struct bytes *input, const struct fact_type *type, void *record);

/* The handlers of one kind of message, of all domains, by code. */
struct message_reader {
    const struct record_handler *handlers[UINT8_MAX + 1];
    const struct record_handler *handler; /* of the record at hand */
    alignas(8) char record[FACT_STRUCT_MAX];
};

void message_reader_init(struct message_reader *reader, enum message_kind kind);

/* Decodes the next record of a message that has more. INVALID if it cannot. */
hotshelf_status message_read(struct message_reader *reader, struct bytes *input,
                             struct refusal *refusal);

/* How many records a message may have, so that taking them in is one short step. */
size_t message_records_max(const struct state *state);

/* For a record whose first field is a name. */
static inline struct bytes record_first_name(const struct fact_type *type, const void *record)
{
    return *(const struct bytes *)((const char *)record + type->fields[0].offset);
}
