#include "engine/values/tzdata.h"

#include <glib.h>

#define ZONE_DIRECTORY "/usr/share/zoneinfo/"

struct loaded_zone {
    struct zone zone;
    GTimeZone *rules;
};

/* Keeps out paths, and tzdata's other files, whose names start in lower case. */
static bool is_zone_name(struct bytes name)
{
    for (size_t i = 0; i < name.size; i++)
        if (!g_ascii_isalnum(name.data[i]) && (name.data[i] == 0 || !strchr("_+-/", name.data[i])))
            return false;
    return name.size > 0 && g_ascii_isupper(name.data[0]) && !memmem(name.data, name.size, "//", 2);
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

static int64_t offset_at(const struct zone *zone, int64_t second)
{
    GTimeZone *rules = ((const struct loaded_zone *)zone)->rules;
    return g_time_zone_get_offset(rules,
                                  g_time_zone_find_interval(rules, G_TIME_TYPE_UNIVERSAL, second));
}

static void destroy(struct zone *zone)
{
    g_time_zone_unref(((struct loaded_zone *)zone)->rules);
    g_free(zone);
}

struct zone *tzdata_load(struct bytes name)
{
    GTimeZone *rules = is_zone_name(name) ? load_rules(name) : NULL;
    if (!rules)
        return NULL;
    /* GLib's allocator aborts, where a want of memory would otherwise pass for a missing zone. */
    struct loaded_zone *loaded = g_new(struct loaded_zone, 1);
    *loaded = (struct loaded_zone){{.offset_at = offset_at, .destroy = destroy}, rules};
    return &loaded->zone;
}
