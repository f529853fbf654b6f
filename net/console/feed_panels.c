#include "net/console/feed_panels.h"

#include "engine/values/topic.h"
#include "net/console/name_search.h"
#include "net/toolkit/decoded.h"

#define LETTER_BYTES_SHOWN 1024

struct gathering {
    GString *pattern;
    const char *shard; /* the one being read */
    json_object *rows;
};

/* Adds one shard's rows. Returns 0, or the result of the read that failed. */
typedef int row_gatherer(struct data_source *source, struct gathering *gathering);

static json_object *add_row(struct gathering *gathering, const char *key,
                            const hotshelf_value *name)
{
    json_object *row = panel_of(key, json_of_value(name));
    json_add_text(row, "shard", gathering->shard);
    json_object_array_add(gathering->rows, row);
    return row;
}

static int64_t number_in(const void *row, const char *key)
{
    return json_object_get_int64(json_object_object_get(*(json_object *const *)row, key));
}

/* Those that most need looking at come first. */
static int compare_rows(const void *left, const void *right)
{
    int64_t a = number_in(left, "lag") + number_in(left, "letters");
    int64_t b = number_in(right, "lag") + number_in(right, "letters");
    return a != b ? (a < b) - (a > b)
                  : strcmp(json_line(*(json_object *const *)left),
                           json_line(*(json_object *const *)right));
}

static json_object *gather(struct data_source *source, const struct panel_query *query,
                           const char *part, row_gatherer *gather_shard)
{
    g_auto(GStrv) shards = data_source_list_shards(source);
    if (!shards)
        return panel_of(part, part_placeholder(source));
    g_autoptr(GString) pattern = name_search_pattern(query);
    struct gathering gathering = {pattern, .rows = json_object_new_array()};
    json_object *missing = json_object_new_array();
    json_object *panel = panel_of("missing", missing);
    for (char **shard = shards; *shard; shard++) {
        struct data_source one = {source->monitor, source->shards, .shard = *shard};
        gathering.shard = *shard;
        int result = gather_shard(&one, &gathering);
        if (result == 0)
            continue;
        if (result == HOTSHELF_NOPERM || !source->shards) {
            json_object_put(gathering.rows);
            json_object_object_add(panel, part, part_placeholder(&one));
            return panel;
        }
        json_object *gap = json_object_new_object();
        json_add_text(gap, "shard", *shard);
        json_add_text(gap, "unread", one.failure.text);
        json_object_array_add(missing, gap);
    }
    json_object_array_sort(gathering.rows, compare_rows);
    json_object *shown = json_object_new_array();
    size_t end =
        MIN(json_object_array_length(gathering.rows), (size_t)(query->skip + query->count));
    for (size_t i = (size_t)query->skip; i < end; i++)
        json_object_array_add(shown, json_object_get(json_object_array_get_idx(gathering.rows, i)));
    json_object_put(gathering.rows);
    json_object_object_add(panel, part, shown);
    return panel;
}

static void add_lags(struct gathering *gathering, const char *topic, const hotshelf_value *tenant,
                     const hotshelf_value *group)
{
    hotshelf_items lags = hotshelf_field(group, "lag")->list;
    for (size_t i = 0; i < 2 * lags.count; i += 2) {
        if (!name_matches(gathering->pattern, typed_text(&lags.items[i])))
            continue;
        json_object *row = add_row(gathering, "consumer", &lags.items[i]);
        json_add_text(row, "topic", topic);
        json_object_object_add(row, "tenant", tenant ? json_of_value(tenant) : NULL);
        json_object_object_add(row, "lag", json_of_value(&lags.items[i + 1]));
    }
}

/* A tenant sees the topics that it may read. */
static int gather_consumers(struct data_source *source, struct gathering *gathering)
{
    int result = HOTSHELF_NOPERM;
    for (size_t i = 0; i < TOPICS; i++) {
        hotshelf_value name = typed_word(topic_words[i]);
        const hotshelf_value *info = data_source_read(source, "EVENTS.INFO", &name, 1);
        if (!info && source->result != HOTSHELF_NOPERM)
            return source->result;
        if (!info)
            continue;
        result = 0;
        add_lags(gathering, topic_words[i], NULL, info);
        hotshelf_items tenants = hotshelf_field(info, "tenants")->list;
        for (size_t j = 0; j < 2 * tenants.count; j += 2)
            add_lags(gathering, topic_words[i], &tenants.items[j], &tenants.items[j + 1]);
    }
    return result;
}

json_object *panel_consumers(struct data_source *source, const struct panel_query *query)
{
    return gather(source, query, "consumers", gather_consumers);
}

static int add_source(struct data_source *source, struct gathering *gathering, hotshelf_value name)
{
    const hotshelf_value *info =
        data_source_read(source, "SOURCE.INFO", (hotshelf_value[]){name}, 1);
    if (!info)
        return source->result == HOTSHELF_NOT_FOUND ? 0 : source->result;
    json_object *row = add_row(gathering, "source", &name);
    json_object_object_add(row, "partitions",
                           json_object_new_uint64(hotshelf_field(info, "offsets")->list.count));
    json_object_object_add(row, "letters", json_of_value(hotshelf_field(info, "letters")));
    return 0;
}

static int gather_sources(struct data_source *source, struct gathering *gathering)
{
    hotshelf_items list = typed_list(data_source_read(source, "SOURCE.LIST", NULL, 0));
    int result = source->result;
    struct kept_name *copies = g_new(struct kept_name, list.count);
    hotshelf_value *names = g_new(hotshelf_value, list.count);
    size_t count = 0;
    for (size_t i = 0; i < list.count; i++)
        if (name_matches(gathering->pattern, typed_text(&list.items[i])))
            names[count++] = hotshelf_arg(typed_keep(&copies[i], typed_bytes(&list.items[i])));
    for (size_t i = 0; i < count && result == 0; i++)
        result = add_source(source, gathering, names[i]);
    g_free(names);
    g_free(copies);
    return result;
}

json_object *panel_sources(struct data_source *source, const struct panel_query *query)
{
    return gather(source, query, "sources", gather_sources);
}

static int compare_partitions(const void *left, const void *right)
{
    struct bytes a = typed_text(left);
    struct bytes b = typed_text(right);
    return a.size != b.size ? (a.size > b.size) - (a.size < b.size) : bytes_compare(a, b);
}

/* Pairs of a partition and its offset. Shorter names come first, so orders/9 precedes orders/10. */
static json_object *read_offsets(struct data_source *source, const struct panel_query *query)
{
    const hotshelf_value *info =
        data_source_read(source, "SOURCE.INFO", (hotshelf_value[]){query_arg(&query->name)}, 1);
    if (!info)
        return part_placeholder(source);
    hotshelf_items map = hotshelf_field(info, "offsets")->list;
    g_autofree hotshelf_value *pairs = g_memdup2(map.items, 2 * map.count * sizeof *pairs);
    if (map.count > 1)
        qsort(pairs, map.count, 2 * sizeof *pairs, compare_partitions);
    json_object *rows = json_object_new_array();
    for (size_t i = (size_t)query->skip; i < MIN(map.count, (size_t)(query->skip + query->count));
         i++)
        json_object_array_add(
            rows, json_of_value(&(hotshelf_value){HOTSHELF_LIST, {.list = {&pairs[2 * i], 2}}}));
    return rows;
}

/* Of a longer value. A cut within a character would make text look like binary data. */
static size_t size_to_show(const char *value)
{
    size_t size = LETTER_BYTES_SHOWN;
    while (size > LETTER_BYTES_SHOWN - 3 && ((uint8_t)value[size] & 0xc0) == 0x80)
        size--;
    return size;
}

/* A value is cut short, and `size` is that of the whole. */
static json_object *read_letters(struct data_source *source, const struct panel_query *query)
{
    hotshelf_value args[] = {query_arg(&query->name), typed_word("AFTER"),
                             hotshelf_arg_integer(query->after), typed_word("COUNT"),
                             hotshelf_arg_integer(query->count)};
    const hotshelf_value *reply = data_source_read(source, "SOURCE.LETTERS", args, COUNT_OF(args));
    if (!reply)
        return part_placeholder(source);
    json_object *letters = json_object_new_array();
    for (size_t i = 0; i < reply->list.count; i++) {
        hotshelf_value letter = reply->list.items[i];
        g_autofree hotshelf_value *fields =
            g_memdup2(letter.list.items, 2 * letter.list.count * sizeof *fields);
        letter.list.items = fields;
        hotshelf_value *value = (hotshelf_value *)hotshelf_field(&letter, "value");
        size_t size = typed_bytes(value).size;
        if (size > LETTER_BYTES_SHOWN)
            value->bytes.size = size_to_show(value->bytes.data);
        json_object *row = panel_of("size", json_object_new_uint64(size));
        part_merge(row, &letter);
        json_object_array_add(letters, row);
    }
    return letters;
}

static json_object *read_on_shard(const struct data_source *source, const struct panel_query *query,
                                  panel_reader *read)
{
    g_autofree char *shard = g_strndup(query->shard.bytes, query->shard.size);
    struct data_source one = *source;
    one.shard = shard;
    return read(&one, query);
}

json_object *panel_offsets(struct data_source *source, const struct panel_query *query)
{
    return panel_of("offsets", read_on_shard(source, query, read_offsets));
}

json_object *panel_letters(struct data_source *source, const struct panel_query *query)
{
    return panel_of("letters", read_on_shard(source, query, read_letters));
}
