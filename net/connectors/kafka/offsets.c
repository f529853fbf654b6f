#include "net/connectors/kafka/offsets.h"

#include "net/connectors/kafka/letters.h"
#include "net/toolkit/decoded.h"

#include <errno.h>

#define READ_PAST_MAX 100000 /* messages that another process has applied */
#define LETTERS_AT_ONCE 16

/* What the servers have said so far. */
struct survey {
    struct sink *sink;
    GPtrArray *lanes; /* an array for each backlog */
    int64_t letters;
};

static void add_lanes(GArray *lanes, size_t server, const hotshelf_value *reply)
{
    hotshelf_items ranges = typed_list(reply);
    for (size_t i = 0; i < ranges.count; i++) {
        const hotshelf_value *range = &ranges.items[i];
        struct slot_range slots = {(uint16_t)decoded_integer(range, "first"),
                                   (uint16_t)decoded_integer(range, "last")};
        struct lane lane = lane_at(server, slots, decoded_integer(range, "offset"));
        g_array_append_val(lanes, lane);
    }
}

static int ask_for_ranges(struct survey *survey, size_t server)
{
    const struct connector *connector = survey->sink->connector;
    const GPtrArray *backlogs = survey->sink->backlogs;
    int result = 0;
    guint sent = 0;
    while (sent < backlogs->len && result == 0) {
        const struct backlog *backlog = backlogs->pdata[sent];
        const hotshelf_value args[] = {typed_word(connector->name), typed_word(backlog->name)};
        result = servers_send(&connector->servers, server, "SOURCE.RANGES", args, COUNT_OF(args));
        sent += result == 0;
    }
    for (guint i = 0; i < sent; i++) {
        const hotshelf_value *reply;
        int own = servers_receive(&connector->servers, server, &reply);
        if (own == 0)
            add_lanes(survey->lanes->pdata[i], server, reply);
        result = own ? own : result;
    }
    return result;
}

static int count_letters(struct survey *survey, size_t server)
{
    const struct connector *connector = survey->sink->connector;
    const hotshelf_value *info;
    hotshelf_value name = typed_word(connector->name);
    int result = servers_call(&connector->servers, server, "SOURCE.INFO", &name, 1, &info);
    survey->letters += result ? 0 : decoded_integer(info, "letters");
    return result == HOTSHELF_NOT_FOUND ? 0 : result;
}

static int compare_lanes(const void *a, const void *b)
{
    return ((const struct lane *)a)->slots.first - ((const struct lane *)b)->slots.first;
}

/* The shards answer at different instants, so a slot that moves may be in two answers, or none. */
static bool has_each_slot_once(GArray *lanes)
{
    g_array_sort(lanes, compare_lanes);
    uint32_t next = 0;
    for (guint i = 0; i < lanes->len; i++) {
        struct slot_range slots = g_array_index(lanes, struct lane, i).slots;
        if (slots.first != next)
            return false;
        next = slots.last + 1U;
    }
    return next == CATALOG_SLOT + 1;
}

static int ask_all(struct survey *survey)
{
    const struct servers *servers = &survey->sink->connector->servers;
    int result = 0;
    for (size_t server = 0; server < servers_count(servers) && result == 0; server++)
        if (servers_is_needed(servers, server) && !(result = count_letters(survey, server)))
            result = ask_for_ranges(survey, server);
    for (guint i = 0; i < survey->lanes->len && result == 0; i++)
        if (!has_each_slot_once(survey->lanes->pdata[i]))
            result = fail(&servers->handle->failure, -EAGAIN, "slots are changing hands");
    return result;
}

enum offsets_outcome offsets_read(struct sink *sink)
{
    struct connector *connector = sink->connector;
    g_autoptr(GPtrArray) lanes = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    while (lanes->len < sink->backlogs->len)
        g_ptr_array_add(lanes, lanes_new());
    struct survey survey = {sink, lanes};
    connector_check_unsharded(connector);
    if (connector->status)
        return OFFSETS_UNREAD;
    if (sink->is_in_doubt)
        servers_refresh(&connector->servers);
    sink->is_in_doubt = ask_all(&survey) != 0;
    if (sink->is_in_doubt) {
        connector_note_trouble(connector, connector_message(connector));
        return OFFSETS_UNREAD;
    }
    connector->metrics.letters = survey.letters;
    enum offsets_outcome outcome = OFFSETS_KNOWN;
    for (guint i = 0; i < lanes->len; i++) {
        struct backlog *backlog = sink->backlogs->pdata[i];
        int64_t fetched = backlog->fetched;
        if (!backlog_set_lanes(backlog, g_array_ref(lanes->pdata[i])) ||
            backlog->stored - fetched > READ_PAST_MAX)
            outcome = OFFSETS_MOVED;
    }
    return outcome;
}

static void note_letter(const struct sink *sink, const hotshelf_value *letter)
{
    struct message message = letters_message(letter);
    for (guint i = 0; i < sink->backlogs->len && !hotshelf_field(letter, "part"); i++) {
        struct backlog *backlog = sink->backlogs->pdata[i];
        if (backlog_is_half_past(backlog, message.offset) &&
            bytes_equal(decoded_text(letter, "partition"), bytes_of(backlog->name)))
            backlog_note_letter(backlog, &message);
    }
}

bool offsets_note_letters(struct sink *sink)
{
    struct connector *connector = sink->connector;
    bool has_more = false;
    for (guint i = 0; i < sink->backlogs->len; i++) {
        const struct backlog *backlog = sink->backlogs->pdata[i];
        has_more |= backlog_is_half_past(backlog, backlog->stored);
    }
    for (int64_t id = 0; has_more;) {
        const hotshelf_value args[] = {typed_word(connector->name), typed_word("AFTER"),
                                       hotshelf_arg_integer(id), typed_word("COUNT"),
                                       hotshelf_arg_integer(LETTERS_AT_ONCE)};
        const hotshelf_value *reply;
        int result = servers_call(&connector->servers, connector->servers.router->map.catalog,
                                  "SOURCE.LETTERS", args, COUNT_OF(args), &reply);
        if (result == HOTSHELF_NOT_FOUND) /* it has been dropped meanwhile */
            break;
        if (result) {
            connector_note_trouble(connector, connector_message(connector));
            sink->is_in_doubt = true;
            return false;
        }
        hotshelf_items letters = typed_list(reply);
        for (size_t i = 0; i < letters.count; i++) {
            note_letter(sink, &letters.items[i]);
            id = decoded_integer(&letters.items[i], "id");
        }
        has_more = letters.count == LETTERS_AT_ONCE;
    }
    return true;
}
