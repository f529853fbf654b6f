#include "net/client/nodes.h"

#include "engine/values/ascii.h"
#include "engine/values/hash_slot.h"
#include "engine/values/status.h"
#include "engine/values/units.h"
#include "net/io/time.h"

#include <errno.h>
#include <poll.h>

#define ANSWER_WAIT_MS 500
#define SEARCH_PAUSE_MS 25

struct answer {
    bool leads, is_sharded;
    bool is_remote_shard; /* in its region, it stands for the leader */
    uint64_t history, epoch;
    struct address leader; /* a follower's */
};

int nodes_parse(struct nodes *nodes, const char *list, struct failure *failure)
{
    struct bytes rest = bytes_of(list);
    nodes->listed = nodes->leader = 0;
    for (struct bytes word; next_in_commas(&rest, &word);) {
        while (word.size > 0 && ascii_is_space(word.data[0]))
            word = (struct bytes){word.data + 1, word.size - 1};
        while (word.size > 0 && ascii_is_space(word.data[word.size - 1]))
            word.size--;
        if (nodes->listed == NODES_MAX)
            return fail(failure, -EINVAL, "a list may have %d nodes", NODES_MAX);
        if (!address_parse(&nodes->each[nodes->listed++], word))
            return fail(failure, -EINVAL, "a node must be HOST:PORT, not %s", QUOTE(word));
    }
    nodes->count = nodes->listed;
    return 0;
}

bool nodes_have_other(const struct nodes *nodes, const struct address *node)
{
    for (size_t i = 0; i < nodes->count; i++)
        if (address_equal(&nodes->each[i], node))
            return i != nodes->leader;
    return false;
}

bool nodes_read_moved(const char *refusal, uint16_t *slot, struct address *node)
{
    struct bytes start = BYTES("MOVED ");
    if (strncmp(refusal, start.data, start.size) != 0)
        return false;
    char *end;
    unsigned long number = strtoul(refusal + start.size, &end, 10);
    const char *colon = strrchr(end, ':');
    if (number >= HASH_SLOTS || *end++ != ' ' || !colon)
        return false;
    *slot = (uint16_t)number;
    /* As in Redis, an IPv6 address may lack its brackets. */
    return address_parse(node, bytes_of(end)) ||
           address_set(node, (struct bytes){end, (size_t)(colon - end)},
                       (uint16_t)strtoul(colon + 1, NULL, 10));
}

/* `start` is a line end, a field's name and a colon. */
static struct bytes field_of(const char *info, const char *start)
{
    const char *line = strstr(info, start);
    const char *value = line ? line + strlen(start) : "";
    return (struct bytes){value, strcspn(value, "\r")};
}

static void read_answer(struct answer *answer, const char *info)
{
    answer->leads = is_word(field_of(info, "\nrole:"), "master");
    answer->is_sharded = is_word(field_of(info, "\ncluster_enabled:"), "1");
    answer->is_remote_shard = answer->is_sharded && is_word(field_of(info, "\nremote:"), "1");
    answer->history = strtoull(field_of(info, "\nmaster_replid:").data, NULL, 16);
    answer->epoch = strtoull(field_of(info, "\nepoch:").data, NULL, 10);
    address_set(&answer->leader, field_of(info, "\nmaster_host:"),
                (uint16_t)strtoull(field_of(info, "\nmaster_port:").data, NULL, 10));
}

/* Leaves a link to be closed, even if it fails. */
static int ask(const struct nodes *nodes, size_t place, struct link *link,
               const hotshelf_options *options, struct answer *answer, struct failure *failure)
{
    const struct address *node = &nodes->each[place];
    *link = (struct link){{.fd = -1}, nodes->tls_context, .timeout_ms = ANSWER_WAIT_MS};
    *answer = (struct answer){0};
    int result = link_connect_tcp(link, node->host, node->port, failure);
    if (result)
        return result;
    char *info = NULL;
    if (options->tenant)
        result = link_log_in(link, options->tenant, options->token);
    if (result == 0)
        result = link_ask(link, (const char *[]){"INFO", "replication", "cluster", NULL}, &info);
    if (result == 0)
        read_answer(answer, info ? info : "");
    free(info);
    return result < 0
               ? fail_errno(failure, result, "no reply came from %s", address_text(node).text)
               : result;
}

static size_t place_of(struct nodes *nodes, const struct address *node)
{
    for (size_t i = 0; i < nodes->count; i++)
        if (address_equal(&nodes->each[i], node))
            return i;
    nodes->each[nodes->listed] = *node;
    nodes->count = nodes->listed + 1;
    return nodes->listed;
}

static bool leads_from(const struct nodes *nodes, const struct answer *answer, uint64_t epoch)
{
    return answer->leads && (answer->history != nodes->history || answer->epoch >= epoch);
}

/* Asks each node once, a follower's leader next. -EAGAIN if none leads, but some are there. */
static int search(struct nodes *nodes, struct link *link, const hotshelf_options *options,
                  struct failure *failure)
{
    bool asked[COUNT_OF(nodes->each)] = {0};
    bool is_any_there = false;
    int result = -EHOSTUNREACH;
    for (size_t at = nodes->leader, left = nodes->count; left > 0;) {
        if (asked[at]) {
            at = (at + 1) % nodes->count;
            continue;
        }
        asked[at] = true;
        struct answer answer;
        result = ask(nodes, at, link, options, &answer, failure);
        nodes->has_found_shards = nodes->looks_for_shards && answer.is_sharded;
        if (nodes->has_found_shards)
            return 0;
        if (result == 0 && (answer.is_remote_shard || leads_from(nodes, &answer, nodes->epoch))) {
            nodes->leader = at;
            nodes->history = answer.history;
            nodes->epoch = answer.epoch;
            return 0;
        }
        link_close(link);
        if (result > 0)
            return result;
        is_any_there |= result == 0 || result == -ETIMEDOUT; /* it may just be busy */
        size_t count = nodes->count;
        at = answer.leader.port ? place_of(nodes, &answer.leader) : at;
        left += nodes->count - count - 1;
    }
    return is_any_there ? -EAGAIN : result;
}

int nodes_link(struct nodes *nodes, struct link *link, const hotshelf_options *options,
               struct failure *failure)
{
    struct link found;
    int64_t end_ms = time_steady_ms() + link->timeout_ms;
    int result;
    while ((result = search(nodes, &found, options, failure)) == -EAGAIN) {
        if (nodes->is_impatient || time_steady_ms() >= end_ms)
            return fail(failure, -ETIMEDOUT, "none of the nodes that answer is the leader");
        poll(NULL, 0, SEARCH_PAUSE_MS);
    }
    if (result)
        return result;
    link->channel = found.channel;
    link->pid = found.pid;
    nodes->has_moved = false;
    return 0;
}

bool nodes_have_new_leader(struct nodes *nodes, const hotshelf_options *options)
{
    for (size_t at = 0; at < nodes->count; at++) {
        if (at == nodes->leader)
            continue;
        struct link link;
        struct answer answer;
        struct failure ignored;
        ask(nodes, at, &link, options, &answer, &ignored);
        link_close(&link);
        if (answer.history == nodes->history && leads_from(nodes, &answer, nodes->epoch + 1)) {
            nodes->leader = at;
            return true;
        }
    }
    return false;
}
