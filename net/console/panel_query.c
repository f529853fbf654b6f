#include "net/console/panel_query.h"

#include "engine/values/units.h"

#include <errno.h>
#include <inttypes.h>

#define ROWS_USUAL 10

static struct bytes argument(struct MHD_Connection *connection, const char *key)
{
    struct bytes value = {0};
    if (key)
        MHD_lookup_connection_value_n(connection, MHD_GET_ARGUMENT_KIND, key, strlen(key),
                                      &value.data, &value.size);
    return value;
}

void query_text_set(struct query_text *text, struct bytes value)
{
    *text = (struct query_text){value.data != NULL, MIN(value.size, sizeof text->bytes)};
    if (value.data)
        memcpy(text->bytes, value.data, text->size);
}

static int read_numbers(struct panel_query *query, struct MHD_Connection *connection,
                        struct failure *failure)
{
    const struct {
        const char *key;
        int64_t *number, least, most;
    } numbers[] = {{"count", &query->count, 1, PANEL_ROWS_MAX},
                   {"skip", &query->skip, 0, UINT32_MAX},
                   {"stage", &query->stage, 0, UINT8_MAX},
                   {"after", &query->after, 0, INT64_MAX}};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct bytes text = argument(connection, numbers[i].key);
        int64_t *number = numbers[i].number;
        if (text.data && (!parse_integer(text, number) || *number < numbers[i].least ||
                          *number > numbers[i].most))
            return fail(failure, -EINVAL, "%s must be a whole number from %" PRId64 " to %" PRId64,
                        numbers[i].key, numbers[i].least, numbers[i].most);
    }
    return 0;
}

int panel_query_read(struct panel_query *query, struct MHD_Connection *connection,
                     const char *name_key, struct failure *failure)
{
    *query = (struct panel_query){.count = ROWS_USUAL};
    const struct {
        const char *key;
        struct query_text *text;
    } texts[] = {{name_key, &query->name},   {"search", &query->search}, {"from", &query->from},
                 {"member", &query->member}, {"group", &query->group},   {"period", &query->period},
                 {"shard", &query->shard}};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct bytes text = argument(connection, texts[i].key);
        if (text.size > SHM_NAME_MAX)
            return fail(failure, -EINVAL, "that is too long: a name has at most %d bytes",
                        SHM_NAME_MAX);
        query_text_set(texts[i].text, text);
    }
    if (name_key && !query->name.is_given)
        return fail(failure, -EINVAL, "give a name");
    return read_numbers(query, connection, failure);
}

size_t query_add_option(hotshelf_value *args, size_t count, const char *keyword,
                        const struct query_text *text)
{
    if (text->is_given) {
        args[count++] = typed_word(keyword);
        args[count++] = query_arg(text);
    }
    return count;
}
