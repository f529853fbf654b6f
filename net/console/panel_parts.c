#include "net/console/panel_parts.h"

#include <inttypes.h>
#include <json_visit.h>

#define EXACT_IN_DOUBLE (INT64_C(1) << 53)

json_object *part_placeholder(const struct data_source *source)
{
    if (source->result == HOTSHELF_NOT_FOUND)
        return NULL;
    if (source->result == HOTSHELF_NOPERM)
        return json_object_new_boolean(false);
    json_object *object = json_object_new_object();
    json_add_text(object, "unread", source->failure.text);
    return object;
}

json_object *part_read(struct data_source *source, const char *command, hotshelf_value *args,
                       size_t count)
{
    const hotshelf_value *reply = data_source_read(source, command, args, count);
    return reply ? json_of_value(reply) : part_placeholder(source);
}

json_object *panel_of(const char *key, json_object *part)
{
    json_object *object = json_object_new_object();
    json_object_object_add(object, key, part);
    return object;
}

void part_merge(json_object *object, const hotshelf_value *map)
{
    for (size_t i = 0; map->type == HOTSHELF_MAP && i < 2 * map->list.count; i += 2) {
        struct bytes name = typed_text(&map->list.items[i]);
        g_autofree char *key = g_strndup(name.data ? name.data : "", name.size);
        json_object_object_add(object, key, json_of_value(&map->list.items[i + 1]));
    }
}

static int quote_if_large(json_object *value, int flags, json_object *parent, const char *key,
                          size_t *index, void *context)
{
    (void)flags, (void)parent, (void)key, (void)index, (void)context;
    int64_t number = json_object_is_type(value, json_type_int) ? json_object_get_int64(value) : 0;
    if (number >= EXACT_IN_DOUBLE)
        json_object_set_serializer(value, json_object_userdata_to_json_string,
                                   g_strdup_printf("\"%" PRId64 "\"", number),
                                   json_object_free_userdata);
    return JSON_C_VISIT_RETURN_CONTINUE;
}

void panel_quote_large_integers(json_object *panel)
{
    json_c_visit(panel, 0, quote_if_large, NULL);
}
