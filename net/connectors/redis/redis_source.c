#include "net/connectors/redis/redis_source.h"

#include "engine/values/status.h"
#include "net/toolkit/errors.h"

#include <inttypes.h>
#include <stdarg.h>

#define TIMEOUT_MS 10000
#define SLOTS 16384
#define MASTERS_MAX 1000
#define AGAIN "run this again once the cluster has settled"

/* The words of a line of CLUSTER NODES. */
enum { NODE_ID, NODE_FLAGS = 2, NODE_EPOCH = 6, NODE_SLOTS = 8 };

void redis_source_fail(struct redis_source *source, int status, const char *format, ...)
{
    if (source->status)
        return;
    va_list arguments;
    va_start(arguments, format);
    source->problem = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    source->status = status;
}

static const char *advice(const char *refusal)
{
    if (g_str_has_prefix(refusal, "NOAUTH"))
        return "; set REDISCLI_AUTH";
    return g_regex_match_simple("^(MOVED|ASK|CLUSTERDOWN|TRYAGAIN) ", refusal, G_REGEX_RAW, 0)
               ? "; " AGAIN
               : "";
}

/* hiredis only encodes and decodes, as Debian's has no TLS. */
static redisReply *exchange(struct redis_source *source, struct redis_node *node,
                            const char *format, va_list arguments)
{
    char *request = NULL;
    int size = redisvFormatCommand(&request, format, arguments);
    struct buffer out = {request, (size_t)MAX(size, 0), (size_t)MAX(size, 0)};
    struct buffer in = {0};
    void *reply = NULL;
    int error = size < 0 ? -ENOMEM : 0;
    for (; !error && !reply; in.size = 0) {
        error = link_exchange(&node->link, &out, &in, true);
        if (redisReaderFeed(node->reader, in.data, in.size) != REDIS_OK ||
            redisReaderGetReply(node->reader, &reply) != REDIS_OK)
            error = -EPROTO;
    }
    buffer_free(&out);
    buffer_free(&in);
    if (!reply)
        redis_source_fail(
            source, CLI_UNUSABLE, "Redis at %s did not answer: %s%s",
            address_text(&node->address).text,
            node->reader->err ? node->reader->errstr : tls_problem(node->link.channel.tls, error),
            error == -ECONNRESET && !source->tls_context ? "; if it speaks TLS, give --redis-tls"
                                                         : "");
    return reply;
}

redisReply *redis_source_ask(struct redis_source *source, struct redis_node *node,
                             const char *format, ...)
{
    if (source->status)
        return NULL;
    va_list arguments;
    va_start(arguments, format);
    redisReply *reply = exchange(source, node, format, arguments);
    va_end(arguments);
    if (!reply || reply->type != REDIS_REPLY_ERROR)
        return reply;
    redis_source_fail(source, CLI_FAILED, "Redis at %s refused %.*s: %s%s",
                      address_text(&node->address).text, (int)strcspn(format, " "), format,
                      QUOTE(bytes_of(reply->str)), advice(reply->str));
    freeReplyObject(reply);
    return NULL;
}

/* Like redis_source_ask(), but a refusal is no failure: a proxy or an ACL may bar the command. */
static redisReply *inquire(struct redis_source *source, struct redis_node *node, const char *format,
                           ...)
{
    va_list arguments;
    va_start(arguments, format);
    redisReply *reply = source->status ? NULL : exchange(source, node, format, arguments);
    va_end(arguments);
    return reply;
}

/* Null unless `list` is an array with an element at that index. */
static const redisReply *item(const redisReply *list, size_t place)
{
    return list && list->type == REDIS_REPLY_ARRAY && place < list->elements ? list->element[place]
                                                                             : NULL;
}

static bool item_is(const redisReply *list, size_t place, const char *word)
{
    return item(list, place) && bytes_equal(redis_text(item(list, place)), bytes_of(word));
}

static void free_node(void *data)
{
    struct redis_node *node = data;
    link_close(&node->link);
    redisReaderFree(node->reader);
    g_free(node->claim);
    g_free(node);
}

static struct redis_node *add_node(struct redis_source *source, const struct address *address)
{
    struct redis_node *node = g_new0(struct redis_node, 1);
    g_ptr_array_add(source->nodes, node);
    node->address = *address;
    node->link = (struct link){{.fd = -1}, source->tls_context, .timeout_ms = TIMEOUT_MS};
    node->reader = redisReaderCreate();
    struct failure failure;
    if (link_connect_for_resp(&node->link, address->host, address->port, &failure))
        redis_source_fail(source, CLI_UNUSABLE, "cannot reach %s at %s%s",
                          source->is_cluster ? "the cluster's master" : "Redis",
                          address_text(address).text, strstr(failure.text, ": "));
    if (source->password && source->user)
        freeReplyObject(
            redis_source_ask(source, node, "AUTH %s %s", source->user, source->password));
    else if (source->password)
        freeReplyObject(redis_source_ask(source, node, "AUTH %s", source->password));
    return node;
}

/* Any user may send HELLO, which is not so of CLUSTER or INFO. */
static bool is_in_cluster(struct redis_source *source, struct redis_node *node)
{
    g_autoptr(redisReply) hello = inquire(source, node, "HELLO 2");
    for (size_t i = 0; item(hello, i); i += 2)
        if (item_is(hello, i, "mode"))
            return item_is(hello, i + 1, "cluster");
    g_autoptr(redisReply) slots = inquire(source, node, "CLUSTER SLOTS");
    return item(slots, 0) != NULL;
}

/* A replica that is cut off answers from old data, or from none. */
static void check_link(struct redis_source *source, struct redis_node *node)
{
    g_autoptr(redisReply) role = inquire(source, node, "ROLE");
    if (item_is(role, 0, "slave") && !item_is(role, 3, "connected"))
        redis_source_fail(
            source, CLI_FAILED,
            "Redis at %s is a replica that is not connected to its master; name the master",
            address_text(&node->address).text);
}

/* From an item of CLUSTER SLOTS. No host there means the one that was asked. */
static bool read_master(const struct redis_source *source, const redisReply *range,
                        struct address *address)
{
    const redisReply *master = item(range, 2);
    const redisReply *port = item(master, 1);
    if (!port || port->type != REDIS_REPLY_INTEGER || port->integer < 1 ||
        port->integer > UINT16_MAX)
        return false;
    struct bytes host = redis_text(item(master, 0));
    return address_set(address, host.size > 0 ? host : bytes_of(source->address.host),
                       (uint16_t)port->integer);
}

static gboolean is_at(const void *node, const void *address)
{
    return address_equal(&((const struct redis_node *)node)->address, address);
}

static void add_masters(struct redis_source *source, const redisReply *ranges)
{
    for (size_t i = 0; item(ranges, i) && !source->status; i++) {
        struct address address;
        if (!read_master(source, item(ranges, i), &address))
            redis_source_fail(source, CLI_FAILED,
                              "the cluster gives no address for one of its masters");
        else if (g_ptr_array_find_with_equal_func(source->nodes, &address, is_at, NULL))
            continue;
        else if (source->nodes->len == MASTERS_MAX)
            redis_source_fail(source, CLI_FAILED, "a cluster may have %d masters", MASTERS_MAX);
        else
            add_node(source, &address);
    }
}

/* The words of a node's own line of CLUSTER NODES, or null. Only that shows migrating slots. */
static char **own_line(struct redis_source *source, struct redis_node *node)
{
    g_autoptr(redisReply) reply = redis_source_ask(source, node, "CLUSTER NODES");
    g_auto(GStrv) lines = g_strsplit(reply ? redis_text(reply).data : "", "\n", 0);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = g_strsplit(*line, " ", 0);
        if (g_strv_length(words) >= NODE_SLOTS && strstr(words[NODE_FLAGS], "myself"))
            return g_steal_pointer(&words);
    }
    return NULL;
}

/* Returns how many slots the node serves. */
static int64_t confirm_claim(struct redis_source *source, struct redis_node *node)
{
    g_auto(GStrv) words = own_line(source, node);
    if (!words)
        return 0;
    int64_t count = 0;
    for (char **range = words + NODE_SLOTS; *range; range++) {
        if (**range == '[')
            redis_source_fail(source, CLI_FAILED, "a slot is moving to or from %s; " AGAIN,
                              address_text(&node->address).text);
        char *end;
        int64_t first = (uint16_t)g_ascii_strtoull(*range, &end, 10);
        count += 1 + (*end == '-' ? (uint16_t)g_ascii_strtoull(end + 1, NULL, 10) - first : 0);
    }
    g_autofree char *slots = g_strjoinv(" ", words + NODE_SLOTS);
    g_autofree char *claim = g_strjoin(" ", words[NODE_ID], words[NODE_EPOCH], slots, NULL);
    if (!node->claim)
        node->claim = g_steal_pointer(&claim);
    else if (strcmp(claim, node->claim) != 0)
        redis_source_fail(source, CLI_FAILED, "the slots of %s have changed meanwhile; " AGAIN,
                          address_text(&node->address).text);
    return count;
}

void redis_source_confirm(struct redis_source *source)
{
    int64_t slots = 0;
    for (guint i = 0; i < source->nodes->len; i++) {
        if (source->is_cluster)
            slots += confirm_claim(source, source->nodes->pdata[i]);
        else
            check_link(source, source->nodes->pdata[i]);
    }
    if (source->is_cluster && slots != SLOTS)
        redis_source_fail(source, CLI_FAILED,
                          "the cluster's masters serve %" PRId64 " slots, of %d; " AGAIN, slots,
                          SLOTS);
}

void redis_source_open(struct redis_source *source)
{
    source->nodes = g_ptr_array_new_with_free_func(free_node);
    struct redis_node *named = add_node(source, &source->address);
    if (source->database > 0)
        freeReplyObject(
            redis_source_ask(source, named, "SELECT %lld", (long long)source->database));
    source->is_cluster = is_in_cluster(source, named);
    if (source->is_cluster) {
        g_autoptr(redisReply) ranges = redis_source_ask(source, named, "CLUSTER SLOTS");
        g_ptr_array_set_size(source->nodes, 0); /* it may be a replica */
        add_masters(source, ranges);
    }
    redis_source_confirm(source);
}

void redis_source_close(struct redis_source *source)
{
    g_ptr_array_unref(source->nodes);
    g_free(source->problem);
}
