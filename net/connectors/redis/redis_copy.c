#include "net/connectors/redis/redis_copy.h"

#include "net/client/shards/routing.h"
#include "net/toolkit/decoded.h"
#include "net/toolkit/errors.h"
#include "net/toolkit/pipeline.h"
#include "net/toolkit/progress.h"
#include "net/toolkit/words.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#define SCAN_COUNT "1000"
#define ZADD_PAIRS 1000
#define DRAFT_PREFIX "hotshelf-import:"

struct redis_copy {
    struct redis_source *source;
    struct redis_node *node; /* that is being read */
    struct pipeline pipeline;
    GHashTable *keys; /* each one's node, by GBytes, as a scan may give one twice */
    uint32_t *tags;   /* on a sharded cluster: a hash tag for each slot */
    bool is_writing;
    uint64_t sets, members, members_read;
    struct progress progress;
};

#define ASK(copy, ...) redis_source_ask((copy)->source, (copy)->node, __VA_ARGS__)

/* Returns the items of a scan's reply, and stores its cursor. Null if the scan failed. */
static const redisReply *page_of(struct redis_copy *copy, const redisReply *reply, GString *cursor)
{
    if (!reply)
        return NULL;
    if (reply->type != REDIS_REPLY_ARRAY || reply->elements != 2 ||
        redis_text(reply->element[0]).size == 0 || reply->element[1]->type != REDIS_REPLY_ARRAY) {
        redis_source_fail(copy->source, CLI_UNUSABLE,
                          "that server does not answer a scan as Redis does");
        return NULL;
    }
    g_string_assign(cursor, reply->element[0]->str);
    return reply->element[1];
}

static void find_keys(struct redis_copy *copy, const char *pattern)
{
    g_autoptr(GString) cursor = g_string_new("0");
    do {
        g_autoptr(redisReply) reply =
            ASK(copy, "SCAN %s MATCH %s COUNT " SCAN_COUNT " TYPE zset", cursor->str, pattern);
        const redisReply *page = page_of(copy, reply, cursor);
        for (size_t i = 0; page && i < page->elements; i++) {
            struct bytes key = redis_text(page->element[i]);
            g_hash_table_insert(copy->keys, g_bytes_new(key.data, key.size), copy->node);
        }
    } while (!copy->source->status && strcmp(cursor->str, "0") != 0);
}

static void check_page(struct redis_copy *copy, struct bytes key, const redisReply *page)
{
    for (size_t i = 0; i < page->elements && !copy->source->status; i += 2) {
        struct bytes name = key.size > SHM_NAME_MAX ? key : redis_text(page->element[i]);
        if (name.size > SHM_NAME_MAX)
            redis_source_fail(copy->source, CLI_FAILED,
                              "in set %s, the name %s has %zu bytes, and may have 512; see --match",
                              QUOTE(key), QUOTE(name), name.size);
    }
}

static void add_page(struct redis_copy *copy, hotshelf_value key, const redisReply *page)
{
    hotshelf_value args[1 + 2 * ZADD_PAIRS];
    for (size_t i = 0; i + 1 < page->elements;) {
        size_t count = 0;
        args[count++] = key;
        for (; count < 2 * ZADD_PAIRS && i + 1 < page->elements; i += 2) {
            args[count++] = words_arg(redis_text(page->element[i + 1]));
            args[count++] = words_arg(redis_text(page->element[i]));
        }
        pipeline_send(&copy->pipeline, "ZADD", args, count, 0);
    }
}

/* Checks a set, or adds its members to `draft`. Returns whether it has any. */
static bool scan_set(struct redis_copy *copy, struct bytes key, hotshelf_value draft)
{
    g_autoptr(GString) cursor = g_string_new("0");
    uint64_t read_before = copy->members_read;
    do {
        g_autoptr(redisReply) reply =
            ASK(copy, "ZSCAN %b %s COUNT " SCAN_COUNT, key.data, key.size, cursor->str);
        const redisReply *page = page_of(copy, reply, cursor);
        if (!page)
            break;
        copy->members_read += page->elements / 2;
        if (copy->is_writing) {
            add_page(copy, draft, page);
            progress_show(&copy->progress, "writing", MIN(copy->members_read, copy->members),
                          copy->members);
        } else {
            check_page(copy, key, page);
            progress_show(&copy->progress, "checking", copy->sets, g_hash_table_size(copy->keys));
        }
    } while (!copy->source->status && !copy->pipeline.result && strcmp(cursor->str, "0") != 0);
    return copy->members_read > read_before;
}

static uint32_t *find_tags(void)
{
    uint32_t *tags = g_new0(uint32_t, HASH_SLOTS);
    for (uint32_t tag = 1, found = 0; found < HASH_SLOTS; tag++) {
        uint16_t slot = hash_slot_of(bytes_of(decimal_text((hotshelf_decimal){tag, 0}).text));
        if (tags[slot] == 0) {
            tags[slot] = tag;
            found++;
        }
    }
    return tags;
}

/* On a sharded cluster, RENAME needs both keys in one slot. */
static char *name_draft(const struct redis_copy *copy, struct bytes key)
{
    g_autofree char *hash =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)key.data, key.size);
    return copy->tags ? g_strdup_printf(DRAFT_PREFIX "{%" PRIu32 "}%s",
                                        copy->tags[hash_slot_of(key)], hash)
                      : g_strconcat(DRAFT_PREFIX, hash, NULL);
}

/*
 * Builds the set under a temporary key, and renames that. The temporary name depends only on the
 * key, so a second run clears what a killed one has left.
 */
static void copy_set(struct redis_copy *copy, struct bytes key)
{
    struct pipeline *pipeline = &copy->pipeline;
    g_autofree char *name = name_draft(copy, key);
    hotshelf_value draft = typed_word(name);
    pipeline_send(pipeline, "DEL", &draft, 1, 0);
    bool has_members = scan_set(copy, key, draft);
    g_autoptr(redisReply) ttl = ASK(copy, "PTTL %b", key.data, key.size);
    /* Rename only once every ZADD has succeeded. A PTTL of -2 means that the key has gone. */
    if (pipeline_drain(pipeline) && ttl && has_members && ttl->integer != -2) {
        if (ttl->integer >= 0)
            pipeline_send(pipeline, "MULTI", NULL, 0, 0);
        pipeline_send(pipeline, "RENAME", (hotshelf_value[]){draft, words_arg(key)}, 2, 0);
        if (ttl->integer >= 0) {
            pipeline_send(pipeline, "PEXPIRE",
                          (hotshelf_value[]){words_arg(key), hotshelf_arg_integer(ttl->integer)}, 2,
                          0);
            pipeline_send(pipeline, "EXEC", NULL, 0, 0);
        }
        copy->sets++;
    } else {
        hotshelf_call(pipeline->handle, "DEL", &draft, 1, NULL);
    }
}

static void visit_sets(struct redis_copy *copy)
{
    copy->sets = copy->members_read = 0;
    GHashTableIter keys;
    g_hash_table_iter_init(&keys, copy->keys);
    for (void *each, *node; !copy->source->status && !copy->pipeline.result &&
                            g_hash_table_iter_next(&keys, &each, &node);) {
        copy->node = node;
        struct bytes key = {g_bytes_get_size(each) ? g_bytes_get_data(each, NULL) : "",
                            g_bytes_get_size(each)};
        if (copy->is_writing)
            copy_set(copy, key);
        else
            copy->sets += scan_set(copy, key, (hotshelf_value){0});
    }
    copy->members = copy->members_read;
    progress_clear(&copy->progress);
    redis_source_confirm(copy->source);
}

/* Warns of matching sets that Redis lacks. They may be the user's own, so they are not deleted. */
static void mention_others(struct redis_copy *copy, const char *pattern)
{
    g_autoptr(GString) cursor = g_string_new("0");
    g_autofree char *example = NULL;
    do {
        const hotshelf_value *reply;
        if (words_call(copy->pipeline.handle,
                       WORDS_OF("SCAN", cursor->str, "MATCH", pattern, "COUNT", SCAN_COUNT),
                       &reply))
            return;
        hotshelf_items page = reply->list.items[1].list;
        for (size_t i = 0; i < page.count && !example; i++) {
            struct bytes name = decoded_bytes(&page.items[i]);
            g_autoptr(GBytes) key = g_bytes_new_static(name.data, name.size);
            if (!g_hash_table_contains(copy->keys, key))
                example = g_strdup(QUOTE(name));
        }
        struct bytes next = decoded_bytes(&reply->list.items[0]);
        g_string_append_len(g_string_truncate(cursor, 0), next.data, (gssize)next.size);
    } while (!example && strcmp(cursor->str, "0") != 0);
    if (example)
        cli_error(CLI_OK, "sets that match and that Redis does not have stay here, such as %s",
                  example);
}

static int conclude(struct redis_copy *copy, const char *pattern)
{
    struct redis_source *source = copy->source;
    if (!pipeline_drain(&copy->pipeline))
        redis_source_fail(source, copy->pipeline.result > 0 ? CLI_FAILED : CLI_UNUSABLE, "%s",
                          copy->pipeline.message);
    if (source->status) {
        cli_error(source->status, "%s", source->problem);
        return cli_error(source->status,
                         copy->is_writing
                             ? "each set is whole, old or new; it is safe to run this again"
                             : "nothing was written");
    }
    mention_others(copy, pattern);
    printf("sorted sets %s: %" PRIu64 ", with %" PRIu64 " members\n",
           copy->is_writing ? "copied" : "checked", copy->sets, copy->members);
    return CLI_OK;
}

int redis_copy(struct redis_source *source, const char *pattern, hotshelf *handle, bool checks_only)
{
    struct redis_copy copy = {source, .pipeline = {handle, pipeline_refusal},
                              .keys = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
                                                            (GDestroyNotify)g_bytes_unref, NULL)};
    g_autofree uint32_t *tags = routing_router(handle) ? find_tags() : NULL;
    copy.tags = tags;
    signal(SIGPIPE, SIG_IGN);
    redis_source_open(source);
    for (guint i = 0; i < source->nodes->len; i++) {
        copy.node = source->nodes->pdata[i];
        find_keys(&copy, pattern);
    }
    visit_sets(&copy);
    copy.is_writing = !source->status && !checks_only;
    if (copy.is_writing)
        visit_sets(&copy);
    int status = conclude(&copy, pattern);
    g_hash_table_unref(copy.keys);
    redis_source_close(source);
    return status;
}
