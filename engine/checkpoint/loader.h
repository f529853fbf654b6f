/*
 * Builds a new state from a checkpoint's records: see saver.h.
 *
 * Records come in runs. One says what is being filled and with how many, and those that follow name
 * only themselves. So each index is made at its full size, its buckets are fetched well ahead, and
 * trees are filled in order.
 */
#pragma once

#include "engine/core/domain.h"
#include "engine/core/state.h"

/* Every record that a checkpoint may hold, by code. */
struct record_table {
    const struct fact_type *types[UINT8_MAX + 1];
    uint8_t domains[UINT8_MAX + 1]; /* the number of the one that lists it */
};

void record_table_init(struct record_table *table);

struct loader {
    struct state *state;
    struct record_table table;
    const struct fact_type *previous; /* of the record before this one */
    int error;                        /* why a `load` failed, if the record itself was right */

    uint64_t names_left; /* that the file could yet hold, which bounds what a count may take */

    /* How many bytes of records have been loaded, and how many make up whole domains. */
    uint64_t loaded_size, whole_size;
    size_t domain; /* its number */

    /* The run at hand: the type of the record that began it, and how many more it has. */
    const struct fact_type *run;
    int64_t owed;
    struct index *index; /* in which the next names will be looked up; or null */
    void *target;        /* these three are the domain's */
    shm_ref subject;
    struct name_copy name;

    struct packed_lists *lists;
    const struct fact_type *packed_lists_type; /* of the record that chose them */
    size_t least_entry_size;
    shm_ref list;
    int64_t deadline;

    shm_ref *link; /* where a chain's next object goes */
};

void loader_init(struct loader *loader, struct state *state);

/* Each fails with -EBADMSG, -ENOTSUP or -ENOMEM. A run may span any number of calls. */
int loader_load(struct loader *loader, struct bytes records);
int loader_finish(const struct loader *loader);

/* These are for a record's `load`, and return false, or null, if it does not belong here. */

bool loader_begin_run(struct loader *loader, const struct fact_type *type, int64_t count);
bool loader_take(struct loader *loader, const struct fact_type *run);

/* Readies an empty index for so many names. */
bool loader_size_index(struct loader *loader, struct index *index, int64_t count);

/* Says which packed lists the packed_list_begun records from now on are for. */
bool loader_begin_packed_lists(struct loader *loader, const struct fact_type *type,
                               struct packed_lists *lists, int64_t count, size_t least_entry_size);

/* Adds a zeroed entry to the packed list at hand, which must be one of those that `type` began. */
void *loader_add_entry(struct loader *loader, const struct fact_type *type, size_t size);

struct packed_list_begun {
    struct bytes name;
    int64_t deadline, entries;
};

extern const struct fact_type packed_list_begun;

/* The fields of a record that begins packed lists, unless it has more to say. */
struct packed_lists_begun {
    int64_t count;
};

extern const struct fact_field packed_lists_begun_fields[1];
