#include "net/connectors/files/export_sources.h"

#include "net/connectors/files/export_snapshot.h"

int export_sources_add(struct export_sources *sources, const char *dir, uint32_t max_staleness_ms,
                       struct failure *failure)
{
    struct offline *data;
    bool in_doubt;
    int error = export_snapshot_load(&data, dir, max_staleness_ms, &in_doubt, failure);
    if (error)
        return error;
    struct local_reader reader = {.view = offline_view(data)};
    sources->places[sources->count] = shard_place_read(&reader);
    sources->places[sources->count].dir = dir;
    sources->data[sources->count++] = data;
    sources->in_doubt |= in_doubt;
    local_reader_free(&reader);
    return 0;
}

void export_sources_free(struct export_sources *sources)
{
    while (sources->count > 0)
        offline_free(sources->data[--sources->count]);
}

size_t export_sources_find_key(const struct export_sources *sources, struct bytes key)
{
    if (!sources->places[0].is_shard)
        return 0;
    uint16_t slot = hash_slot_of(key);
    size_t found = 0;
    while (found < sources->count && !slot_set_has(&sources->places[found].slots, slot))
        found++;
    return found;
}

size_t export_sources_find_catalog(const struct export_sources *sources)
{
    for (size_t i = 0; i < sources->count; i++)
        if (sources->places[i].has_catalog)
            return i;
    return 0;
}
