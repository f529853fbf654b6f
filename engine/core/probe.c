#include "engine/core/probe.h"

_Static_assert(2 * PROBES_MAX <= INDEX_LOOKUPS_MAX && PROBES_MAX <= TREE_LOOKUPS_MAX,
               "a round's lookups are made in one call");

shm_ref probe_find_key(struct probe *probe, struct view *view, const struct index *index,
                       struct bytes name)
{
    const struct probe *previous = probe->previous;
    const struct name_lookup *shared =
        previous && previous->names_found > 0 ? previous->lookups.names : NULL;
    struct name_lookup *lookup = probe->lookups.names;
    bool is_shared = shared && shared->index.buckets.root == index->buckets.root &&
                     bytes_equal(shared->name, name);
    if (is_shared)
        *lookup = *shared;
    probe_name(probe, index, name);
    if (!is_shared)
        index_find_many(view, &lookup, 1);
    probe->names_found++;
    return lookup->record;
}

/* False if no probe has asked for any. */
static bool find_names(struct view *view, struct probe *probes, size_t count)
{
    struct name_lookup *names[INDEX_LOOKUPS_MAX];
    size_t asked = 0;
    for (struct probe *probe = probes; probe < probes + count; probe++)
        while (probe->names_found < probe->lookups.name_count)
            names[asked++] = &probe->lookups.names[probe->names_found++];
    index_find_many(view, names, asked);
    return asked > 0;
}

void probe_run(struct view *view, struct probe *probes, size_t count)
{
    struct rank_lookup *ranks[PROBES_MAX];
    size_t rank_count = 0;
    for (bool has_more = true; has_more && find_names(view, probes, count);) {
        has_more = false;
        for (struct probe *probe = probes; probe < probes + count; probe++) {
            probe_step *then = probe->then;
            if (!then)
                continue;
            probe->then = NULL;
            then(probe, view);
            has_more |= probe->names_found < probe->lookups.name_count;
            if (probe->lookups.rank.item)
                ranks[rank_count++] = &probe->lookups.rank;
        }
    }
    for (const struct probe *probe = probes; probe < probes + count; probe++)
        if (probe->load_size > 0)
            view_load_blocks(view, &probe->to_load, 1, 0, probe->load_size);
    if (rank_count > 0)
        tree_rank_many(view, ranks, rank_count);
}

static void load_list(struct probe *probe, struct view *view)
{
    probe_load_list(probe, view, probe_last(probe)->record);
}

void probe_packed_list(struct probe *probe, const struct packed_lists *lists, struct bytes name)
{
    probe_name(probe, &lists->index, name);
    probe->then = load_list;
}
