/* The library's reconcile and event-following helpers, over TCP and attached. */
#include "support/servers.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

TestSuite(helpers, .timeout = 300);

static const hotshelf_bytes none;

static void by_both_ways(void (*test)(hotshelf *handle, struct test_server *server))
{
    for (int attached = 0; attached < 2; attached++) {
        struct test_server server = server_prepare("256M", "disk");
        server_start(&server);
        hotshelf *handle = attached ? server_attach(&server) : server_connect(&server);
        test(handle, &server);
        hotshelf_close(handle);
        server_remove(&server);
    }
}

struct source {
    hotshelf *handle;
    int refs;
    const char *data;
    const char *meanwhile; /* a command that lands while the source is being asked */
    int result;
    int calls;
};

static int list_fines(void *context, hotshelf_bytes user, hotshelf_bytes kind,
                      hotshelf_desired *desired)
{
    struct source *source = context;
    source->calls++;
    if (source->meanwhile)
        expect_ok(source->handle, "%s", source->meanwhile);
    cr_assert(is_text(user, "ann") && is_text(kind, "fine"));
    for (int i = 0; i < source->refs; i++) {
        char ref[16];
        snprintf(ref, sizeof ref, "f%d", i);
        hotshelf_desire(desired, hotshelf_str(ref),
                        i == 1 ? INT64_C(9000000000000) : HOTSHELF_NO_TIME,
                        source->data ? hotshelf_str(source->data) : none);
    }
    return source->result;
}

static int reconcile(struct source *source, const char *node, bool force,
                     hotshelf_reconciled *result)
{
    return hotshelf_todo_reconcile(source->handle, hotshelf_str("ann"), hotshelf_str("fine"), node,
                                   force, list_fines, source, result);
}

static int64_t newest_event(hotshelf *handle)
{
    return hotshelf_field(expect_ok(handle, "EVENTS.INFO todo"), "newest")->integer;
}

static void reconcile_applies(hotshelf *handle, struct test_server *server)
{
    (void)server;
    expect_ok(handle, "TODO.DEFINE fine NODES login QUIET 1h");
    struct source source = {handle, 3, "10"};
    hotshelf_reconciled result;
    cr_assert_eq(reconcile(&source, NULL, false, &result), 0);
    cr_assert(result.stopped_by == HOTSHELF_FILTER_NODE && source.calls == 0);
    cr_assert_eq(reconcile(&source, "login", false, &result), 0);
    cr_assert(result.stopped_by == HOTSHELF_FILTER_NONE && result.added == 3);
    cr_assert_eq(reconcile(&source, "login", false, &result), 0);
    cr_assert(result.stopped_by == HOTSHELF_FILTER_QUIET && source.calls == 1);

    source = (struct source){handle, 2, "", "TODO.DONE ann fine f0"};
    hotshelf_todo todo; /* its names lie in a reply that the helper's own calls replace */
    hotshelf_todo_of(expect_ok(handle, "TODO.GET ann fine f1"), &todo);
    cr_assert_eq(hotshelf_todo_reconcile(handle, todo.user, todo.kind, NULL, true, list_fines,
                                         &source, &result),
                 0);
    cr_assert(result.added == 0 && result.updated == 1 && result.done == 1 && result.skipped == 1);
    hotshelf_todo_of(expect_ok(handle, "TODO.GET ann fine f1"), &todo);
    cr_assert(todo.due == INT64_C(9000000000000) && todo.data.data && todo.data.size == 0);

    cr_assert_eq(reconcile(&(struct source){handle, 10000}, NULL, true, &result), 0);
    cr_assert(result.added == 9999 && result.updated == 0);
    expect_ok(handle, "TODO.DEFINE fine SYNC off");
    cr_assert_eq(reconcile(&source, NULL, true, &result), 0);
    cr_assert_eq(result.stopped_by, HOTSHELF_FILTER_SCENE);
}

Test(helpers, a_reconcile_asks_its_source_only_when_told_to_and_applies_the_answer)
{
    by_both_ways(reconcile_applies);
}

static void reconcile_fails(hotshelf *handle, struct test_server *server)
{
    (void)server;
    cr_assert_eq(reconcile(&(struct source){handle}, NULL, true, NULL), HOTSHELF_NOT_FOUND);
    expect_ok(handle, "TODO.DEFINE fine");
    expect_ok(handle, "TODO.ADD ann fine unpaid");
    cr_assert_eq(reconcile(&(struct source){handle, 2, .result = 503}, NULL, true, NULL),
                 -ECANCELED);
    cr_assert(strstr(hotshelf_message(handle), "503"));
    cr_assert_eq(reconcile(&(struct source){handle, 10001}, NULL, true, NULL), HOTSHELF_TOO_LARGE);
    cr_assert_eq(reconcile(&(struct source){handle, 1, "-"}, NULL, true, NULL), HOTSHELF_INVALID);
    cr_assert_eq(newest_event(handle), 1);
}

Test(helpers, a_failed_source_changes_nothing)
{
    by_both_ways(reconcile_fails);
}

struct listener {
    hotshelf *handle;
    int64_t last;
    int64_t stop_at, fail_at;
};

static int listen_to(void *context, const hotshelf_event *event)
{
    struct listener *listener = context;
    if (event->id == listener->fail_at)
        return -7;
    expect_ok(listener->handle, "TODO.LIST ann LIMIT 2"); /* must not spoil the event */
    char ref[24];
    snprintf(ref, sizeof ref, "r%" PRId64, event->id);
    hotshelf_todo todo;
    hotshelf_todo_of(event->record, &todo);
    REQUIRE(event->id == ++listener->last && is_text(event->type, "todo.added"));
    REQUIRE(is_text(todo.ref, ref) && todo.created == event->time);
    return event->id == listener->stop_at;
}

static int follow(struct listener *listener, int64_t *position, uint32_t idle_ms)
{
    return hotshelf_events_follow(listener->handle, "todo", hotshelf_str("push"), position, idle_ms,
                                  listen_to, listener);
}

static int64_t acknowledged(hotshelf *handle)
{
    const hotshelf_value *info = expect_ok(handle, "EVENTS.INFO todo");
    return hotshelf_field(hotshelf_field(info, "consumers"), "push")->integer;
}

static void follow_resumes(hotshelf *handle, struct test_server *server)
{
    expect_ok(handle, "TODO.DEFINE k");
    for (int i = 1; i <= 2500; i++)
        REQUIRE(send_line(handle, "TODO.ADD u%d k r%d", i, i) == 0);
    for (int i = 1; i <= 2500; i++)
        REQUIRE(hotshelf_receive(handle, NULL) == 0);

    struct listener listener = {handle, .stop_at = 10, .fail_at = 1200};
    cr_assert_eq(follow(&listener, NULL, 0), 0);
    cr_assert_eq(acknowledged(handle), 10);
    int64_t position = HOTSHELF_RESUME;
    cr_assert_eq(follow(&listener, &position, 0), -ECANCELED);
    cr_assert(position == 1199 && acknowledged(handle) == 1199);

    server_kill(server);
    server_start(server);
    listener.fail_at = 0;
    cr_assert_eq(follow(&listener, NULL, 20), 0);
    cr_assert(listener.last == 2500 && acknowledged(handle) == 2500);
    cr_assert_eq(hotshelf_events_follow(handle, "news", none, NULL, 0, listen_to, &listener),
                 HOTSHELF_INVALID);
}

Test(helpers, a_follower_acknowledges_what_was_handled_and_resumes_after_it)
{
    by_both_ways(follow_resumes);
}

static void *add_later(void *server)
{
    usleep(1500000);
    hotshelf *handle = server_connect(server);
    expect_ok(handle, "TODO.ADD ann k r1");
    hotshelf_close(handle);
    return NULL;
}

Test(helpers, blocking_may_outlast_the_handles_timeout)
{
    struct test_server server = server_prepare("64M", "memory");
    server_start(&server);
    hotshelf_options options = HOTSHELF_OPTIONS_INIT;
    options.timeout_ms = 1000;
    struct listener listener = {.stop_at = 1};
    cr_assert_eq(hotshelf_attach(&listener.handle, server.dir, &options), 0);
    expect_ok(listener.handle, "TODO.DEFINE k");
    pthread_t adder;
    cr_assert_eq(pthread_create(&adder, NULL, add_later, &server), 0);
    cr_assert_eq(follow(&listener, NULL, HOTSHELF_FOREVER), 0, "%s",
                 hotshelf_message(listener.handle));
    pthread_join(adder, NULL);
    cr_assert_eq(listener.last, 1);
    hotshelf_close(listener.handle);
    server_remove(&server);
}
