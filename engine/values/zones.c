#include "engine/values/zones.h"

#include "engine/values/units.h"

struct zone *zones_find(struct zones *zones, struct bytes name)
{
    for (struct zone *zone = zones->first; zone; zone = zone->next)
        if (bytes_equal(name, (struct bytes){zone->name, zone->name_size}))
            return zone;
    struct zone *zone = name.size <= ZONE_NAME_MAX ? zones->load(name) : NULL;
    if (!zone)
        return NULL;
    zone->next = zones->first;
    zone->second = UNSET;
    zone->name_size = name.size;
    bytes_copy(zone->name, name);
    return zones->first = zone;
}

int64_t zone_offset_ms(struct zone *zone, int64_t time_ms)
{
    int64_t second = divide_down(time_ms, SECOND_MS);
    if (second != zone->second) {
        zone->second = second;
        zone->offset_ms = zone->offset_at(zone, second) * SECOND_MS;
    }
    return zone->offset_ms;
}

int64_t zone_first_ms(struct zone *zone, int64_t local_ms)
{
    /* That time by the offsets before and after any change of the clocks nearby. */
    int64_t by_earlier = local_ms - zone_offset_ms(zone, local_ms - DAY_MS);
    int64_t by_later = local_ms - zone_offset_ms(zone, local_ms + DAY_MS);
    int64_t low = MIN(by_earlier, by_later);
    int64_t high = MAX(by_earlier, by_later);
    if (low == high || low + zone_offset_ms(zone, low) >= local_ms)
        return low;
    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        *(middle + zone_offset_ms(zone, middle) >= local_ms ? &high : &low) = middle;
    }
    return high;
}

int64_t zone_day_start_ms(struct zone *zone, int64_t day)
{
    return zone_first_ms(zone, day * DAY_MS);
}

int64_t zone_day(struct zone *zone, int64_t time_ms)
{
    int64_t day = divide_down(time_ms + zone_offset_ms(zone, time_ms), DAY_MS);
    /* Where clocks go back across midnight, yesterday does not come again. */
    return day + (zone_day_start_ms(zone, day + 1) <= time_ms);
}

void zones_destroy(struct zones *zones)
{
    for (struct zone *zone; (zone = zones->first); zone->destroy(zone))
        zones->first = zone->next;
}
