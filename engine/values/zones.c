#include "engine/values/zones.h"

#include "engine/values/units.h"

#include <glib.h>

#define ZONE_DIRECTORY "/usr/share/zoneinfo/"

struct zone {
    struct zone *next;
    GTimeZone *rules;
    int64_t second, offset_ms; /* the last answer */
    size_t name_size;
    char name[ZONE_NAME_MAX];
};

/* Keeps out paths, and tzdata's other files, whose names start in lower case. */
static bool is_zone_name(struct bytes name)
{
    for (size_t i = 0; i < name.size; i++)
        if (!g_ascii_isalnum(name.data[i]) && (name.data[i] == 0 || !strchr("_+-/", name.data[i])))
            return false;
    return name.size > 0 && name.size <= ZONE_NAME_MAX && g_ascii_isupper(name.data[0]) &&
           !memmem(name.data, name.size, "//", 2);
}

static GTimeZone *load_rules(struct bytes name)
{
    if (bytes_equal(name, BYTES("UTC")))
        return g_time_zone_new_utc();
    /* Given a bare name, GLib would also accept POSIX rules such as "ABC3". */
    char path[sizeof ZONE_DIRECTORY + ZONE_NAME_MAX] = ZONE_DIRECTORY;
    bytes_copy(path + strlen(path), name);
    return g_time_zone_new_identifier(path);
}

struct zone *zones_find(struct zones *zones, struct bytes name)
{
    for (struct zone *zone = zones->first; zone; zone = zone->next)
        if (bytes_equal(name, (struct bytes){zone->name, zone->name_size}))
            return zone;
    GTimeZone *rules = is_zone_name(name) ? load_rules(name) : NULL;
    if (!rules)
        return NULL;
    /* As for its rules, GLib's allocator: a want of memory must not pass for a missing zone. */
    struct zone *zone = g_new(struct zone, 1);
    *zone = (struct zone){zones->first, rules, .second = UNSET, .name_size = name.size};
    bytes_copy(zone->name, name);
    return zones->first = zone;
}

int64_t zone_offset_ms(struct zone *zone, int64_t time_ms)
{
    int64_t second = divide_down(time_ms, SECOND_MS);
    if (second != zone->second) {
        int interval = g_time_zone_find_interval(zone->rules, G_TIME_TYPE_UNIVERSAL, second);
        zone->second = second;
        zone->offset_ms = g_time_zone_get_offset(zone->rules, interval) * SECOND_MS;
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
    for (struct zone *zone; (zone = zones->first); g_free(zone)) {
        zones->first = zone->next;
        g_time_zone_unref(zone->rules);
    }
}
