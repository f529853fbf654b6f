#include "simulation/shards/twin.h"

#include "simulation/shards/digests.h"
#include "simulation/shards/history.h"

#define SYNC_TICKET 2 /* among the arguments of TODO.SYNC */

struct twin {
    struct node node;
    GHashTable *tickets; /* its own, by the user and the ticket that a shard gave */
};

/* Shards' clocks differ. A key's time never goes back, or this changes the order of its steps. */
static int by_time(const void *left, const void *right)
{
    const struct step *a = *(const struct step *const *)left;
    const struct step *b = *(const struct step *const *)right;
    if (a->time_ms != b->time_ms)
        return a->time_ms < b->time_ms ? -1 : 1;
    return a < b ? -1 : a > b;
}

static void catch_up(struct run *run, struct node *node, int64_t time_ms)
{
    engine_set_time(&node->engine, time_ms, run->steady_ms);
    if (!engine_admits(&node->engine) || engine_tasks_due(&node->engine))
        node_settle(run, node);
}

static char *ticket_name(const struct request *request, int64_t ticket)
{
    struct bytes user = request->args[0].text;
    return g_strdup_printf("%.*s %" PRId64, (int)user.size, user.data, ticket);
}

static void pair_tickets(struct run *run, struct twin *twin, const struct request *request,
                         struct step *step)
{
    int64_t given = answer_field(answer_decode(&step->answer), "ticket")->integer;
    int64_t own = answer_field(answer_decode(&run->answer), "ticket")->integer;
    EXPECT(run,
           g_hash_table_insert(twin->tickets, ticket_name(request, given), GSIZE_TO_POINTER(own)),
           "ticket %" PRId64 " is given twice", given);
}

/* A refusal's text may have a ticket. */
static void compare_replies(struct run *run, struct step *step, hotshelf_status status)
{
    if (status
            ? status == step->status
            : bytes_equal(buffer_from(&run->answer.frame, 0), buffer_from(&step->answer.frame, 0)))
        return;
    run_fail(
        run, "a lone node would differ: on shard %u at %" PRId64 ", %s replied\n%s\nand not\n%s",
        step->node, step->time_ms, step->text, history_describe(answer_decode(&step->answer), NULL),
        history_describe(answer_decode(&run->answer), NULL));
}

static void replay(struct run *run, struct twin *twin, struct step *step)
{
    struct line line;
    line_parse(&line, &run->table, step->text);
    const char *name = line.request.command->name;
    if (strcmp(name, "TODO.SYNC") == 0) {
        int64_t *ticket = &line.request.args[SYNC_TICKET].number;
        g_autofree char *key = ticket_name(&line.request, *ticket);
        size_t own = GPOINTER_TO_SIZE(g_hash_table_lookup(twin->tickets, key));
        *ticket = own ? (int64_t)own : *ticket;
    }
    catch_up(run, &twin->node, step->time_ms);
    hotshelf_status status = node_run(&twin->node, &line.request, &run->answer);
    if (!status && !step->status && strcmp(name, "TODO.SYNC.BEGIN") == 0)
        pair_tickets(run, twin, &line.request, step);
    else
        compare_replies(run, step, status);
    line_free(&line);
}

/* Adds `change` to the count of each event that is about one of the twin's keys. */
static void count_events(struct run *run, struct node *node, const char *topic, GHashTable *counts,
                         int change)
{
    static const char *const local_fields[] = {"id", "time", NULL};
    const hotshelf_value *events = run_ask(run, node, "EVENTS.READ %s COUNT 1000", topic);
    EXPECT(run, events->type == HOTSHELF_LIST, "the events of shard %u cannot be read",
           node->number);
    for (size_t i = 0; i < events->list.count; i++) {
        char *event = history_describe(&events->list.items[i], local_fields);
        if ((strstr(event, "user u") && strstr(event, "kind lasting")) ||
            strstr(event, "board days"))
            g_hash_table_insert(
                counts, event,
                GINT_TO_POINTER(GPOINTER_TO_INT(g_hash_table_lookup(counts, event)) + change));
        else
            g_free(event);
    }
}

/* A deadline that comes due in a move must have its event on one of the two shards, not on both. */
static void compare_events(struct run *run, struct node *twin, const char *topic)
{
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    count_events(run, twin, topic, counts, -1);
    FOR_EACH_NODE (node, run)
        count_events(run, node, topic, counts, 1);
    GHashTableIter each;
    g_hash_table_iter_init(&each, counts);
    for (void *event, *count; g_hash_table_iter_next(&each, &event, &count);)
        EXPECT(run, !count, "a lone node would differ: the shards have %+d of the event %s",
               GPOINTER_TO_INT(count), (const char *)event);
}

void twin_check(struct run *run)
{
    g_autoptr(GPtrArray) steps = g_ptr_array_new();
    for (size_t i = 0; i < run->history->len; i++)
        if (history_at(run, i)->judge == BY_TWIN)
            g_ptr_array_add(steps, history_at(run, i));
    g_ptr_array_sort(steps, by_time);
    struct twin *twin = g_new0(struct twin, 1);
    twin->tickets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    node_init(run, &twin->node, NODES_MAX);
    twin->node.skew_ms = -run->wall_ms; /* only the steps set its clock */
    node_start(run, &twin->node);
    for (size_t i = 0; i < steps->len; i++)
        replay(run, twin, steps->pdata[i]);
    int64_t now_ms = 0;
    FOR_EACH_NODE (node, run)
        now_ms = MAX(now_ms, engine_now_ms(&node->engine));
    FOR_EACH_NODE (node, run)
        catch_up(run, node, now_ms);
    catch_up(run, &twin->node, now_ms);
    digests_compare_with_twin(run, &twin->node, now_ms);
    compare_events(run, &twin->node, "todo");
    compare_events(run, &twin->node, "board");
    node_destroy(&twin->node);
    g_hash_table_unref(twin->tickets);
    g_free(twin);
}
