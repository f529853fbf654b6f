/*
 * The lookups of a group of requests or facts, made side by side before any of them runs. A
 * dependent cache miss costs as much as twenty independent ones.
 *
 * A probe names what its request will look up. The handler then makes its lookups as usual, and
 * they are answered from the probe's results where those still hold: see lookups.h. So a probe
 * decides nothing, and one that is missing or guesses wrong costs only time. A read's probe may run
 * in any view, and keeps to the same rules as its handler.
 */
#pragma once

#include "engine/core/state.h"
#include "shm/containers/lookups.h"

#define PROBES_MAX 32

struct probe;

typedef void probe_step(struct probe *probe, struct view *view);

struct probe {
    union {
        const struct request *request;
        const void *fact; /* in recovery */
    };
    const struct probe *previous; /* optional: the one that was started before it */
    struct lookups lookups;
    /*
     * Optional: called when the names that it has asked for are found. It may ask for more or, as
     * its last step, for a rank.
     */
    probe_step *then;
    struct bytes member; /* for `then` */
    uint32_t names_found;
    shm_ref to_load; /* see probe_load() */
    uint32_t load_size;
    bool wants_rank;
};

static inline void probe_clear(struct probe *probe)
{
    lookups_clear(&probe->lookups);
    probe->previous = NULL;
    probe->names_found = 0;
    probe->then = NULL;
    probe->wants_rank = false;
    probe->load_size = 0;
}

shm_ref probe_find_key(struct probe *probe, struct view *view, const struct index *index,
                       struct bytes name);

/* Before anything is asked for: finds at once a name that a run of requests tends to share. */
static inline shm_ref probe_key(struct probe *probe, struct view *view, const struct index *index,
                                struct bytes name)
{
    return index_is_tiny(index) && !view->concurrent ? index_find(view, index, name)
                                                     : probe_find_key(probe, view, index, name);
}

/* Asks for a name's record. A probe may ask for two at a time, and LOOKUPS_NAMES in all. */
static inline void probe_name(struct probe *probe, const struct index *index, struct bytes name)
{
    struct name_lookup *lookup = &probe->lookups.names[probe->lookups.name_count++];
    lookup->index = *index;
    lookup->name = name;
}

/* For `then`: the name that was asked for last, with its record. */
static inline const struct name_lookup *probe_last(const struct probe *probe)
{
    return &probe->lookups.names[probe->lookups.name_count - 1];
}

/* Has the start of one object brought to the cache, once all names are found. */
static inline void probe_load(struct probe *probe, shm_ref object, size_t size)
{
    probe->to_load = object;
    probe->load_size = (uint32_t)size;
}

/* The same for the first part of a packed list, which may be zero. */
static inline void probe_load_list(struct probe *probe, struct view *view, shm_ref list)
{
    probe_load(probe, list, list ? packed_list_first_size(view, list) : 0);
}

/* Asks for a name's packed list, and has the whole of its first part loaded. */
void probe_packed_list(struct probe *probe, const struct packed_lists *lists, struct bytes name);

/* Takes up to PROBES_MAX probes to their ends. Nothing may be written since they were started. */
void probe_run(struct view *view, struct probe *probes, size_t count);
