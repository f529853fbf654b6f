#include "net/transfer/redis_copy.h"

#include "net/cli/cli.h"
#include "net/cli/pipeline.h"
#include "net/cli/words.h"
#include "net/transfer/progress.h"

#include <glib.h>
#include <hiredis/hiredis.h>
#include <inttypes.h>
#include <stdarg.h>

#define TIMEOUT_SECONDS 10
#define SCAN_COUNT "1000"
#define ZADD_PAIRS 1000
#define DRAFT_PREFIX "hotshelf-import:"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(redisReply, freeReplyObject)

struct copy {
    redisContext *redis;
    struct pipeline pipeline;
    GHashTable *keys; /* of GBytes, as a scan may give one twice */
    bool is_writing;
    int status;
    uint64_t sets, members, members_read;
    struct progress progress;
};

/* Null after saying why. */
static redisReply *ask(struct copy *copy, const char *format, ...)
{
    if (copy->status)
        return NULL;
    va_list arguments;
    va_start(arguments, format);
    redisReply *reply = redisvCommand(copy->redis, format, arguments);
    va_end(arguments);
    if (reply && reply->type != REDIS_REPLY_ERROR)
        return reply;
    progress_clear(&copy->progress);
    if (reply)
        copy->status =
            cli_error(CLI_FAILED, "Redis refused %.*s: %s%s", (int)strcspn(format, " "), format,
                      QUOTE(bytes_of(reply->str)),
                      g_str_has_prefix(reply->str, "NOAUTH") ? "; set REDISCLI_AUTH" : "");
    else
        copy->status = cli_error(CLI_UNUSABLE, "Redis did not answer: %s", copy->redis->errstr);
    freeReplyObject(reply);
    return NULL;
}

static struct bytes text_of(const redisReply *reply)
{
    return reply->type == REDIS_REPLY_STRING ? (struct bytes){reply->str, reply->len} : BYTES("");
}

/* The items of a scan's reply, whose cursor it keeps. Null if that has failed. */
static const redisReply *page_of(struct copy *copy, const redisReply *reply, GString *cursor)
{
    if (!reply)
        return NULL;
    if (reply->type != REDIS_REPLY_ARRAY || reply->elements != 2 ||
        text_of(reply->element[0]).size == 0 || reply->element[1]->type != REDIS_REPLY_ARRAY) {
        copy->status = cli_error(CLI_UNUSABLE, "that server does not answer a scan as Redis does");
        return NULL;
    }
    g_string_assign(cursor, reply->element[0]->str);
    return reply->element[1];
}

static void find_keys(struct copy *copy, const char *pattern)
{
    g_autoptr(GString) cursor = g_string_new("0");
    do {
        g_autoptr(redisReply) reply =
            ask(copy, "SCAN %s MATCH %s COUNT " SCAN_COUNT " TYPE zset", cursor->str, pattern);
        const redisReply *page = page_of(copy, reply, cursor);
        for (size_t i = 0; page && i < page->elements; i++) {
            struct bytes key = text_of(page->element[i]);
            g_hash_table_add(copy->keys, g_bytes_new(key.data, key.size));
        }
    } while (!copy->status && strcmp(cursor->str, "0") != 0);
}

static void check_page(struct copy *copy, struct bytes key, const redisReply *page)
{
    for (size_t i = 0; i < page->elements && !copy->status; i += 2) {
        struct bytes name = key.size > SHM_NAME_MAX ? key : text_of(page->element[i]);
        if (name.size > SHM_NAME_MAX)
            copy->status = cli_error(
                CLI_FAILED, "in set %s, the name %s has %zu bytes, and may have 512; see --match",
                QUOTE(key), QUOTE(name), name.size);
    }
}

static void add_page(struct copy *copy, hotshelf_value key, const redisReply *page)
{
    hotshelf_value args[1 + 2 * ZADD_PAIRS];
    for (size_t i = 0; i + 1 < page->elements;) {
        size_t count = 0;
        args[count++] = key;
        for (; count < 2 * ZADD_PAIRS && i + 1 < page->elements; i += 2) {
            args[count++] = words_arg(text_of(page->element[i + 1]));
            args[count++] = words_arg(text_of(page->element[i]));
        }
        pipeline_send(&copy->pipeline, "ZADD", args, count, 0);
    }
}

/* Checks a set, or adds its members to `draft`. Returns whether it has any. */
static bool scan_set(struct copy *copy, struct bytes key, hotshelf_value draft)
{
    g_autoptr(GString) cursor = g_string_new("0");
    uint64_t read_before = copy->members_read;
    do {
        g_autoptr(redisReply) reply =
            ask(copy, "ZSCAN %b %s COUNT " SCAN_COUNT, key.data, key.size, cursor->str);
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
    } while (!copy->status && !copy->pipeline.result && strcmp(cursor->str, "0") != 0);
    return copy->members_read > read_before;
}

/* The draft's name follows from the key's, so a second run clears what a killed one has left. */
static void copy_set(struct copy *copy, struct bytes key)
{
    struct pipeline *pipeline = &copy->pipeline;
    g_autofree char *hash =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)key.data, key.size);
    g_autofree char *name = g_strconcat(DRAFT_PREFIX, hash, NULL);
    hotshelf_value draft = typed_word(name);
    pipeline_send(pipeline, "DEL", &draft, 1, 0);
    bool has_members = scan_set(copy, key, draft);
    g_autoptr(redisReply) ttl = ask(copy, "PTTL %b", key.data, key.size);
    /* Only once every part is known to be in. -2 is a key that has gone meanwhile. */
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

static void visit_sets(struct copy *copy)
{
    copy->sets = copy->members_read = 0;
    GHashTableIter keys;
    g_hash_table_iter_init(&keys, copy->keys);
    for (void *each;
         !copy->status && !copy->pipeline.result && g_hash_table_iter_next(&keys, &each, NULL);) {
        struct bytes key = {g_bytes_get_size(each) ? g_bytes_get_data(each, NULL) : "",
                            g_bytes_get_size(each)};
        if (copy->is_writing)
            copy_set(copy, key);
        else
            copy->sets += scan_set(copy, key, (hotshelf_value){0});
    }
    copy->members = copy->members_read;
    progress_clear(&copy->progress);
}

static void connect_to(struct copy *copy, const struct redis_source *source)
{
    struct timeval timeout = {TIMEOUT_SECONDS};
    copy->redis = redisConnectWithTimeout(source->address.host, source->address.port, timeout);
    if (!copy->redis || copy->redis->err || redisSetTimeout(copy->redis, timeout) != REDIS_OK)
        copy->status = cli_error(CLI_UNUSABLE, "cannot reach Redis at %s: %s",
                                 address_text(&source->address).text,
                                 copy->redis ? copy->redis->errstr : "out of memory");
    if (source->password)
        freeReplyObject(source->user ? ask(copy, "AUTH %s %s", source->user, source->password)
                                     : ask(copy, "AUTH %s", source->password));
    if (source->database > 0)
        freeReplyObject(ask(copy, "SELECT %lld", (long long)source->database));
}

int redis_copy(const struct redis_source *source, hotshelf *handle, bool checks_only)
{
    struct copy copy = {.pipeline = {handle, pipeline_refusal},
                        .keys = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
                                                      (GDestroyNotify)g_bytes_unref, NULL)};
    signal(SIGPIPE, SIG_IGN);
    connect_to(&copy, source);
    find_keys(&copy, source->pattern);
    visit_sets(&copy);
    copy.is_writing = !copy.status && !checks_only;
    if (copy.is_writing)
        visit_sets(&copy);
    if (!pipeline_drain(&copy.pipeline))
        copy.status = cli_error(copy.pipeline.result > 0 ? CLI_FAILED : CLI_UNUSABLE, "%s",
                                copy.pipeline.message);
    if (copy.status)
        cli_error(copy.status, copy.is_writing
                                   ? "each set is whole, old or new; it is safe to run this again"
                                   : "nothing was written");
    else
        printf("sorted sets %s: %" PRIu64 ", with %" PRIu64 " members\n",
               checks_only ? "checked" : "copied", copy.sets, copy.members);
    g_hash_table_unref(copy.keys);
    if (copy.redis)
        redisFree(copy.redis);
    return copy.status;
}
