#include "support/servers.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

TestSuite(library, .timeout = 300);

#define S hotshelf_str

enum way { CONNECTED, ATTACHED, EMBEDDED, WAYS };

static hotshelf *open_way(enum way way, struct test_server *server)
{
    *server = server_prepare("256M", "disk");
    if (way != EMBEDDED) {
        server_start(server);
        return way == CONNECTED ? server_connect(server) : server_attach(server);
    }
    hotshelf *handle;
    cr_assert_eq(hotshelf_open(&handle, server->dir, NULL), 0, "%s", hotshelf_message(handle));
    return handle;
}

static void on_each_way(void (*check)(hotshelf *handle))
{
    for (enum way way = 0; way < WAYS; way++) {
        struct test_server server;
        hotshelf *handle = open_way(way, &server);
        check(handle);
        hotshelf_close(handle);
        server_remove(&server);
    }
}

static void expect_null_scores(hotshelf *handle)
{
    expect_ok(handle, "BOARD.DEFINE pace ORDER asc SCALE 6 SCORE 1/score");
    hotshelf_decimal score = {0};
    cr_assert_eq(hotshelf_board_record(handle, S("pace"), S("idle"), S("score"), score, &score), 0);
    hotshelf_standing standing;
    cr_assert_eq(hotshelf_board_rank(handle, S("pace"), S("idle"), &standing), 0);
    hotshelf_row row;
    cr_assert_eq(hotshelf_board_top(handle, S("pace"), &row, 1, NULL), 0);
    cr_assert_not(hotshelf_has_score(score) || hotshelf_has_score(standing.score) ||
                  hotshelf_has_score(row.score));
}

static void erase_and_drop(hotshelf *handle)
{
    size_t count;
    expect_ok(handle, "TODO.DEFINE brief");
    expect_ok(handle, "TODO.ADD eve brief r");
    expect_ok(handle, "TODO.ADD fay brief r");
    cr_assert_eq(hotshelf_user_erase(handle, S("eve")), 0);
    cr_assert(hotshelf_todo_list(handle, S("eve"), NULL, 0, &count) == 0 && count == 0);
    cr_assert(hotshelf_todo_list(handle, S("fay"), NULL, 0, &count) == 0 && count == 1);
    cr_assert_eq(hotshelf_todo_drop(handle, S("brief")), 0);
    cr_assert(hotshelf_todo_list(handle, S("fay"), NULL, 0, &count) == 0 && count == 0);
    cr_assert_eq(hotshelf_todo_drop(handle, S("brief")), HOTSHELF_NOT_FOUND);
}

static void use_board_jobs(hotshelf *handle)
{
    size_t count;
    hotshelf_standing standing;
    expect_ok(handle, "BOARD.RECORD b a GROUP north METRICS score 0");
    cr_assert_eq(hotshelf_board_freeze(handle, S("b"), 0), 0);
    expect_ok(handle, "BOARD.RECORD b z GROUP south METRICS score 0");
    hotshelf_group group;
    cr_assert(hotshelf_board_groups(handle, S("b"), &group, 1, &count) == 0 && count == 1);
    cr_assert_eq(hotshelf_board_thaw(handle, S("b")), 0);
    cr_assert(hotshelf_board_groups(handle, S("b"), &group, 1, &count) == 0 && count == 2);
    cr_assert(is_text(group.name, "north") && group.members == 1);
    cr_assert_eq(hotshelf_board_ban(handle, S("b"), S("z")), 0);
    cr_assert(hotshelf_board_rank(handle, S("b"), S("a"), &standing) == 0 && standing.total == 1);
    cr_assert_eq(hotshelf_board_unban(handle, S("b"), S("z")), 0);
    cr_assert_eq(expect_ok(handle, "BOARD.RECORD b z METRICS score 1")->type, HOTSHELF_DECIMAL);

    expect_ok(handle, "BOARD.DEFINE months PERIOD month KEEP 10000 SCALE 0");
    hotshelf_decimal score;
    cr_assert_eq(hotshelf_board_amend(handle, S("months"), S("a"), S("1999-12"), S("score"),
                                      (hotshelf_decimal){7, 0}, &score),
                 0);
    hotshelf_past_standing past[2];
    cr_assert_eq(hotshelf_board_history(handle, S("months"), S("a"), past, 2, &count), 0);
    cr_assert(count == 1 && score.units == 7 && past[0].standing.score.units == 7 &&
              past[0].standing.rank == 1 && is_text(past[0].period, "1999-12") &&
              !past[0].group.data);
}

static void check_typed_calls(hotshelf *handle)
{
    expect_ok(handle, "TODO.DEFINE fine LEVEL blocking BLOCKS grab PRIORITY 7");
    hotshelf_todo todo;
    size_t count;
    cr_assert_eq(hotshelf_todo_add(handle, S("d"), S("fine"), S("f1"), &todo), 0);
    cr_assert(todo.level == HOTSHELF_BLOCKING && todo.state == HOTSHELF_TODO_OPEN &&
              todo.priority == 7);
    cr_assert(todo.version == 1 && todo.due == HOTSHELF_NO_TIME && todo.created > 0 &&
              !todo.data.data);
    cr_assert_eq(hotshelf_todo_add(handle, S("d"), S("fine"), S("f2"), NULL), 0);
    cr_assert_eq(hotshelf_todo_gate(handle, S("d"), S("grab"), &todo, 1, &count), 0);
    cr_assert(count == 2 && is_text(todo.ref, "f1"));
    /* The arguments point into the last reply. */
    cr_assert_eq(hotshelf_todo_done(handle, todo.user, todo.kind, todo.ref, &todo), 0);
    cr_assert(todo.state == HOTSHELF_TODO_DONE && todo.ended >= todo.created);
    cr_assert_eq(hotshelf_todo_list(handle, todo.user, &todo, 1, &count), 0);
    cr_assert(count == 1 && is_text(todo.user, "d") && is_text(todo.ref, "f2"));

    expect_ok(handle, "BOARD.DEFINE b SCALE 2");
    hotshelf_decimal score;
    cr_assert_eq(hotshelf_board_record(handle, S("b"), S("a"), S("score"),
                                       (hotshelf_decimal){15, 1}, &score),
                 0);
    cr_assert(score.units == 150 && score.scale == 2);
    cr_assert_eq(
        hotshelf_board_record(handle, S("b"), S("z"), S("score"), (hotshelf_decimal){2, 0}, NULL),
        0);
    hotshelf_standing standing;
    cr_assert_eq(hotshelf_board_rank(handle, S("b"), S("a"), &standing), 0);
    cr_assert(standing.rank == 2 && standing.total == 2 && standing.score.units == 150);
    hotshelf_row rows[3];
    cr_assert_eq(hotshelf_board_top(handle, S("b"), rows, 3, &count), 0);
    cr_assert(count == 2 && is_text(rows[0].member, "z") && rows[1].rank == 2);
    cr_assert_eq(hotshelf_board_rank(handle, S("b"), S("x"), NULL), HOTSHELF_NOT_FOUND);
    cr_assert_str_eq(hotshelf_message(handle), "NOT_FOUND board 'b' has no member 'x'");
    use_board_jobs(handle);
    erase_and_drop(handle);
    cr_assert(hotshelf_has_score(score) && hotshelf_has_score(rows[0].score));
    expect_null_scores(handle);

    expect_ok(handle, "COUPON.DEFINE c STOCK 1 AMOUNT 5");
    for (int try = 0; try < 2; try++) {
        hotshelf_grant grant;
        cr_assert_eq(hotshelf_coupon_claim(handle, S("c"), S("u"), S("r1"), &grant), 0);
        cr_assert(grant.id == 1 && grant.state == HOTSHELF_GRANT_READY && is_text(grant.user, "u"));
    }
    cr_assert_eq(hotshelf_coupon_claim(handle, S("c"), S("v"), (hotshelf_bytes){0}, NULL),
                 HOTSHELF_SOLD_OUT);
}

Test(library, typed_calls_agree_on_every_way_in)
{
    on_each_way(check_typed_calls);
}

static void check_typed_page(hotshelf *handle)
{
    hotshelf_offer offers[3];
    size_t count;
    cr_assert(hotshelf_coupon_page(handle, S("s"), S("u"), offers, 3, &count) == 0 && count == 0);
    expect_ok(handle, "COUPON.DEFINE a STOCK 2 AMOUNT 5 MINSPEND 7");
    expect_ok(handle, "COUPON.DEFINE b STOCK 9 PERCENT 12.5 CAP 8 TYPE shipping DATA hi PRIORITY 1 "
                      "END 9999999999999");
    expect_ok(handle, "COUPON.SCOPE a STORES ALL");
    expect_ok(handle, "COUPON.SCOPE b STORES 1 b");
    hotshelf_grant grant;
    hotshelf_grant_of(expect_ok(handle, "COUPON.CLAIM a u"), &grant);
    cr_assert(grant.id == 1 && grant.expires == HOTSHELF_NO_TIME && !grant.order.data);

    cr_assert_eq(hotshelf_coupon_page(handle, S("b"), grant.user, offers, 3, &count), 0);
    const hotshelf_offer *a = &offers[1];
    const hotshelf_offer *b = &offers[0];
    cr_assert(count == 2 && is_text(a->coupon, "a") && is_text(b->coupon, "b"));
    cr_assert(a->type == HOTSHELF_COUPON_STORE && a->amount == 5 && a->percent.units == 0 &&
              a->cap == HOTSHELF_NO_MONEY && a->minspend == 7 && a->end == HOTSHELF_NO_TIME);
    cr_assert(!a->data.data && a->left == 1 && a->status == HOTSHELF_USER_LIMIT && a->owned == 1);
    cr_assert(b->type == HOTSHELF_COUPON_SHIPPING && b->amount == HOTSHELF_NO_MONEY &&
              b->percent.units == 1250 && b->percent.scale == 2 && b->cap == 8);
    cr_assert(is_text(b->data, "hi") && b->end == 9999999999999 && b->status == HOTSHELF_OK);

    offers[1].left = -7;
    cr_assert_eq(hotshelf_coupon_page(handle, b->coupon, S("v"), offers, 1, &count), 0);
    cr_assert(count == 2 && offers[1].left == -7, "it writes no more than there is room for");
    cr_assert_eq(hotshelf_coupon_page(handle, S(""), S("u"), NULL, 0, NULL), HOTSHELF_INVALID);
}

Test(library, a_typed_page_is_the_same_on_every_way_in)
{
    on_each_way(check_typed_page);
}

static void check_typed_cart(hotshelf *handle)
{
    const hotshelf_line lines[] = {{S("milk"), 60}, {S("tea"), 40}};
    hotshelf_cart cart = {S("u"), S("s"), .lines = lines, .line_count = 2};
    hotshelf_discount rows[3];
    size_t count;
    int64_t total;
    cr_assert(hotshelf_coupon_price(handle, &cart, &total, rows, 3, &count) == 0 && count == 1);
    cr_assert(total == 10 && rows[0].grant == 7 && is_text(rows[0].coupon, "c") &&
              !rows[0].why.data);
    cr_assert(rows[0].shares.count == 2 && rows[0].shares.items[1].integer == 4);
    cart.order = S("o");
    cr_assert(hotshelf_coupon_price(handle, &cart, NULL, rows, 3, &count) == 0 && count == 2);
    cr_assert(rows[0].grant == INT64_MAX && is_text(rows[1].why, "stack") && rows[1].discount == 0);
    cr_assert(hotshelf_coupon_quote(handle, &cart, rows, 1, &count) == 0 && count == 2);
    cr_assert(rows[0].discount == 10 && rows[1].discount == 0, "it writes only what fits");
    cart.grants = &(int64_t){7};
    cart.grant_count = 1;
    cr_assert(hotshelf_coupon_price(handle, &cart, NULL, NULL, 0, &count) == 0 && count == 1);
}

static void check_typed_campaign(hotshelf *handle)
{
    expect_ok(handle, "COUPON.DEFINE c STOCK 9 AMOUNT 10 PERUSER 9 KEEP 36500d");
    expect_ok(handle, "COUPON.SCOPE c STORES 1 s");
    expect_ok(handle, "COUPON.EXCLUDE c s wine");
    hotshelf_grant grant = {INT64_MAX,           S("c"), S("u"),          S("o"),
                            HOTSHELF_GRANT_USED, 0,      HOTSHELF_NO_TIME};
    bool stored;
    cr_assert(hotshelf_coupon_put(handle, &grant, 5, S("r"), &stored) == 0 && stored);
    cr_assert(hotshelf_coupon_put(handle, &grant, 5, S("r"), &stored) == 0 && !stored);
    cr_assert_eq(hotshelf_grant_ended(expect_ok(handle, "COUPON.CLAIM c u ID r")), 5);
    grant = (hotshelf_grant){7, S("c"), S("u"), .claimed = 9, .expires = HOTSHELF_NO_TIME};
    cr_assert_eq(hotshelf_coupon_put(handle, &grant, HOTSHELF_NO_TIME, (hotshelf_bytes){0}, NULL),
                 0);
    check_typed_cart(handle);

    hotshelf_scope_page page;
    int64_t cursor = 0;
    cr_assert(hotshelf_coupon_scope_of(handle, S("c"), &cursor, &page) == 0 && cursor == 0);
    cr_assert(is_text(page.stores.items[0].bytes, "s") &&
              is_text(page.products.items[0].bytes, "*"));
    cr_assert(page.included.count == 0 &&
              is_text(page.excluded.items[0].list.items[1].bytes, "wine"));

    cr_assert_eq(hotshelf_coupon_block(handle, S("u"), 3600000), 0);
    cr_assert_eq(hotshelf_coupon_claim(handle, S("c"), S("u"), S("x"), NULL), HOTSHELF_BLOCKED);
    cr_assert_eq(hotshelf_coupon_unblock(handle, S("u")), 0);
    cr_assert_eq(hotshelf_coupon_claim(handle, S("c"), S("u"), S("x"), NULL), 0);
    cr_assert_eq(hotshelf_coupon_expire(handle, S("c"), 9999999999999), 0);
    cr_assert_eq(hotshelf_coupon_revoke(handle, S("u"), 7, &grant), 0);
    cr_assert(grant.state == HOTSHELF_GRANT_REVOKED && grant.expires == 9999999999999);
    cr_assert_eq(hotshelf_coupon_revoke(handle, S("u"), INT64_MAX, NULL), HOTSHELF_USED);
}

Test(library, typed_calls_run_a_campaign_on_every_way_in)
{
    on_each_way(check_typed_campaign);
}

static void check_long_pipeline(hotshelf *handle)
{
    /* Far more than the rings, the sockets and the server's output limit hold, either way. */
    enum { PAIRS = 120000 };
    expect_ok(handle, "BOARD.DEFINE b SCALE 0");
    expect_ok(handle, "BOARD.RECORD b m METRICS score 0");
    for (int i = 0; i < PAIRS; i++) {
        REQUIRE(send_line(handle, "BOARD.RANK b m") == 0);
        REQUIRE(send_line(handle, "BOARD.RECORD b m METRICS score 1") == 0);
    }
    cr_assert_eq(hotshelf_call(handle, "PING", NULL, 0, NULL), -EBUSY);
    for (int i = 0; i < PAIRS; i++) {
        const hotshelf_value *reply;
        REQUIRE(hotshelf_receive(handle, &reply) == 0 &&
                hotshelf_field(reply, "score")->decimal.units == i);
        REQUIRE(hotshelf_receive(handle, &reply) == 0 && reply->decimal.units == i + 1);
    }
    cr_assert_eq(hotshelf_receive(handle, NULL), -EINVAL);
}

#define WORD(text) hotshelf_arg(S(text))

static void describe(FILE *out, const hotshelf_value *value)
{
    fprintf(out, "%d:", value->type);
    if (value->type == HOTSHELF_BYTES || value->type == HOTSHELF_ERROR)
        fprintf(out, "%.*s ", (int)value->bytes.size, value->bytes.data);
    else if (value->type == HOTSHELF_LIST || value->type == HOTSHELF_MAP)
        for (size_t i = 0; i < value->list.count * (value->type == HOTSHELF_MAP ? 2 : 1); i++)
            describe(out, &value->list.items[i]);
    else if (value->type != HOTSHELF_NULL)
        fprintf(out, "%lld ", (long long)value->integer);
}

static char *described(int status, const hotshelf_value *reply)
{
    char *text;
    FILE *out = open_memstream(&text, &(size_t){0});
    fprintf(out, "%d ", status);
    describe(out, reply);
    fclose(out);
    return text;
}

struct worded_read {
    char text[64];
    hotshelf_value args[8];
};

/* Reads of every domain, of what is there and what is not, and some that are refused. */
static hotshelf_read random_read(struct random *random, struct worded_read *worded)
{
    static const char *const forms[] = {"BOARD.RANK b m%u",
                                        "BOARD.RANK b m%u GROUP g1",
                                        "BOARD.AROUND b m%u 3",
                                        "BOARD.RANK w m%u",
                                        "BOARD.TOP b %u",
                                        "BOARD.RANK none m%u",
                                        "BOARD.TOP b x%u",
                                        "zrevrank z m%u",
                                        "ZSCORE s%u m",
                                        "TODO.GATE m%u grab",
                                        "TODO.LIST m%u",
                                        "COUPON.WALLET m%u",
                                        "TODO.GAET m%u",
                                        "EVENTS.READ todo AFTER %u COUNT 1",
                                        "EVENTS.READ board BLOCK 1ms"};
    snprintf(worded->text, sizeof worded->text,
             forms[random_below(random, sizeof forms / sizeof *forms)], random_below(random, 330));
    char *rest = worded->text;
    hotshelf_read read = {strsep(&rest, " "), worded->args};
    while (rest)
        worded->args[read.count++] = WORD(strsep(&rest, " "));
    return read;
}

static void fill_every_domain(hotshelf *handle)
{
    expect_ok(handle, "BOARD.DEFINE b");
    expect_ok(handle, "BOARD.DEFINE w METRIC score sum WINDOW 24h 1h");
    expect_ok(handle, "TODO.DEFINE fine LEVEL blocking BLOCKS grab");
    expect_ok(handle, "COUPON.DEFINE c STOCK 999 AMOUNT 1");
    static const char *const writes[] = {"BOARD.RECORD b m%1$u GROUP g%2$u METRICS score %1$u",
                                         "BOARD.RECORD w m%u METRICS score %u",
                                         "ZADD z %2$u m%1$u",
                                         "ZADD s%u %u m",
                                         "TODO.ADD m%u fine f%u",
                                         "COUPON.CLAIM c m%u ID %u"};
    for (size_t i = 0; i < sizeof writes / sizeof *writes; i++) {
        for (unsigned number = 0; number < 300; number++)
            cr_assert_eq(send_line(handle, writes[i], number, number % 3), 0);
        for (unsigned number = 0; number < 300; number++)
            cr_assert_eq(hotshelf_receive(handle, NULL), 0, "%s", hotshelf_message(handle));
    }
}

static void check_reading_many(hotshelf *handle)
{
    enum { COUNT = 500 };
    struct random random = random_from(random_seed(__func__));
    fill_every_domain(handle);
    struct worded_read worded[COUNT];
    hotshelf_read reads[COUNT];
    char *together[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        reads[i] = random_read(&random, &worded[i]);
    cr_assert_eq(hotshelf_read_many(handle, reads, COUNT), 0);
    size_t refused = 0;
    for (size_t i = 0; i < COUNT; i++) {
        together[i] = described(reads[i].status, reads[i].reply);
        refused += reads[i].status != 0;
    }
    cr_assert(refused > COUNT / 8 && refused < COUNT / 2, "%zu", refused);
    for (size_t i = 0; i < COUNT; i++) {
        const hotshelf_value *reply;
        int status = hotshelf_call(handle, reads[i].command, reads[i].args, reads[i].count, &reply);
        char *alone = described(status, reply);
        cr_assert_str_eq(together[i], alone);
        free(alone);
        free(together[i]);
    }
}

Test(library, many_reads_at_once_are_answered_as_each_is_alone)
{
    on_each_way(check_reading_many);
}

static void check_rules_of_reading_many(hotshelf *handle)
{
    enum { COUNT = 300 };
    fill_every_domain(handle);
    /* The names lie in the last reply: first a call's, and then a batch's. */
    const hotshelf_value *top = expect_ok(handle, "BOARD.TOP b 300");
    hotshelf_value args[COUNT + 1][2] = {[COUNT] = {WORD("b"), WORD("300")}};
    hotshelf_read reads[COUNT + 1] = {[COUNT] = {"BOARD.TOP", args[COUNT], 2}};
    for (int round = 0; round < 3; round++, top = reads[COUNT].reply) {
        for (size_t i = 0; i < COUNT; i++) {
            args[i][0] = WORD("b");
            args[i][1] = top->list.items[i].list.items[1];
            reads[i] = (hotshelf_read){"BOARD.RANK", args[i], 2};
        }
        cr_assert_eq(hotshelf_read_many(handle, reads, COUNT + 1), 0);
        for (size_t i = 0; i < COUNT; i++)
            cr_assert_eq(hotshelf_field(reads[i].reply, "rank")->integer, (int64_t)i + 1);
    }

    const hotshelf_value key = WORD("z");
    hotshelf_read mixed[] = {
        {"DEL", &key, 1}, {"ZCARD", &(hotshelf_value){HOTSHELF_NULL}, 1}, {"ZCARD", &key, 1}};
    cr_assert_eq(hotshelf_read_many(handle, mixed, 3), 0);
    cr_assert(mixed[0].status == HOTSHELF_INVALID && mixed[1].status == HOTSHELF_INVALID);
    cr_assert(is_text(mixed[0].reply->bytes, "INVALID DEL is not a read; use hotshelf_call()"));
    cr_assert(mixed[2].status == 0 && mixed[2].reply->integer == COUNT);
    cr_assert_eq(hotshelf_read_many(handle, NULL, 0), 0);

    cr_assert_eq(send_line(handle, "PING"), 0);
    cr_assert_eq(hotshelf_read_many(handle, mixed, 3), -EBUSY);
    cr_assert(mixed[2].status == -EBUSY && !mixed[2].reply);
    cr_assert_eq(hotshelf_receive(handle, NULL), 0);
    expect_ok(handle, "MULTI");
    cr_assert_eq(hotshelf_read_many(handle, mixed, 3), -EBUSY);
    expect_ok(handle, "DISCARD");

    hotshelf_read *most = calloc(HOTSHELF_READS_MAX + 1, sizeof *most);
    for (size_t i = 0; i <= HOTSHELF_READS_MAX; i++)
        most[i] = (hotshelf_read){"ZCARD", &key, 1};
    cr_assert_eq(hotshelf_read_many(handle, most, HOTSHELF_READS_MAX + 1), -EINVAL);
    cr_assert_eq(hotshelf_read_many(handle, most, HOTSHELF_READS_MAX), 0);
    cr_assert_eq(most[HOTSHELF_READS_MAX - 1].reply->integer, COUNT);
    free(most);
}

Test(library, many_reads_take_arguments_from_the_last_reply_and_never_write)
{
    on_each_way(check_rules_of_reading_many);
}

Test(library, each_of_many_reads_has_its_own_status_when_the_server_is_gone)
{
    struct test_server server;
    hotshelf *attached = open_way(ATTACHED, &server);
    hotshelf *connected = server_connect(&server);
    hotshelf_options options = HOTSHELF_OPTIONS_INIT;
    options.require_live = true;
    hotshelf *strict;
    cr_assert_eq(hotshelf_attach(&strict, server.dir, &options), 0);
    expect_ok(attached, "ZADD z 1 m");
    server_kill(&server);

    const hotshelf_value key = WORD("z");
    const hotshelf_value waiting[] = {WORD("todo"), WORD("BLOCK"), WORD("1s")};
    hotshelf_read reads[] = {{"EVENTS.READ", waiting, 3}, {"ZCARD", &key, 1}, {"ZCARD", NULL, 0}};
    cr_assert_eq(hotshelf_read_many(attached, reads, 3), 0);
    cr_assert(reads[0].status < 0 && !reads[0].reply);
    cr_assert(reads[1].status == 0 && reads[1].reply->integer == 1 &&
              reads[2].status == HOTSHELF_ERR);
    cr_assert_eq(hotshelf_read_many(strict, reads, 2), 0);
    cr_assert(reads[1].status == -ESTALE && !reads[1].reply);
    for (int attempt = 0; attempt < 2; attempt++) {
        cr_assert_eq(hotshelf_read_many(connected, reads, 2), 0);
        cr_assert(reads[0].status < 0 && reads[1].status < 0 && !reads[1].reply);
    }
    hotshelf_close(strict);
    hotshelf_close(connected);
    hotshelf_close(attached);
    server_remove(&server);
}

Test(library, a_pipelined_read_sees_the_writes_before_it_and_none_after)
{
    on_each_way(check_long_pipeline);
}

static void check_sizes(hotshelf *handle)
{
    enum { LIMIT = 4 << 20 };
    char *big = memset(malloc(LIMIT), 'x', LIMIT);
    const hotshelf_value *reply;
    hotshelf_value argument = hotshelf_arg((hotshelf_bytes){big, LIMIT - 15});
    cr_assert_eq(hotshelf_call(handle, "ECHO", &argument, 1, &reply), 0);
    cr_assert(reply->bytes.size == LIMIT - 15 && memcmp(reply->bytes.data, big, LIMIT - 15) == 0);
    argument.bytes.size++;
    cr_assert_eq(hotshelf_call(handle, "ECHO", &argument, 1, &reply), HOTSHELF_TOO_LARGE);
    cr_assert_eq(reply->type, HOTSHELF_ERROR);
    cr_assert_eq(hotshelf_call(handle, "ECHO", &(hotshelf_value){HOTSHELF_LIST}, 1, NULL),
                 HOTSHELF_INVALID);
    cr_assert_eq(hotshelf_call(handle, "NO.SUCH", NULL, 0, NULL), HOTSHELF_ERR);
    cr_assert(is_text(expect_ok(handle, "PING")->bytes, "PONG"));
    free(big);
}

Test(library, the_largest_request_passes_and_a_larger_one_is_refused)
{
    on_each_way(check_sizes);
}

static void *claim_until_sold_out(void *original)
{
    hotshelf *handle;
    REQUIRE(hotshelf_clone(&handle, original) == 0);
    intptr_t granted = 0;
    int result;
    while ((result = hotshelf_coupon_claim(handle, S("c"), S("u"), (hotshelf_bytes){0}, NULL)) == 0)
        granted++;
    REQUIRE(result == HOTSHELF_SOLD_OUT);
    hotshelf_close(handle);
    return (void *)granted; // NOLINT(performance-no-int-to-ptr)
}

static void check_threads(hotshelf *handle)
{
    expect_ok(handle, "COUPON.DEFINE c STOCK 500 AMOUNT 5 PERUSER 1000");
    pthread_t threads[8];
    for (size_t i = 0; i < 8; i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, claim_until_sold_out, handle), 0);
    intptr_t total = 0;
    for (size_t i = 0; i < 8; i++) {
        void *granted;
        pthread_join(threads[i], &granted);
        total += (intptr_t)granted;
    }
    cr_assert_eq(total, 500);
    cr_assert_eq(expect_ok(handle, "COUPON.WALLET u")->list.count, 500);
}

Test(library, each_thread_writes_through_its_own_clone)
{
    on_each_way(check_threads);
}

static int exit_status_of(pid_t child)
{
    int status;
    cr_assert_eq(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

static bool read_everything(hotshelf *handle)
{
    hotshelf_standing standing;
    size_t blocking;
    return hotshelf_board_rank(handle, S("b"), S("m"), &standing) == 0 && standing.rank == 1 &&
           hotshelf_todo_gate(handle, S("d"), S("grab"), NULL, 0, &blocking) == 0 && blocking == 1;
}

Test(library, attached_reads_make_no_system_call)
{
    struct test_server server;
    hotshelf *handle = open_way(ATTACHED, &server);
    expect_ok(handle, "BOARD.DEFINE b");
    expect_ok(handle, "BOARD.RECORD b m METRICS score 1");
    expect_ok(handle, "TODO.DEFINE k LEVEL blocking");
    expect_ok(handle, "TODO.ADD d k r");
    cr_assert(read_everything(handle));
    pid_t child = fork();
    if (child == 0) {
        struct sock_filter only_exit[] = {
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        };
        bool right =
            prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, only_exit}) == 0;
        for (int i = 0; i < 10000; i++)
            right &= read_everything(handle);
        syscall(SYS_exit_group, !right);
    }
    cr_assert_eq(exit_status_of(child), 0);
    hotshelf_close(handle);
    server_remove(&server);
}

Test(library, a_reader_chooses_between_an_error_and_the_last_state)
{
    struct test_server server;
    hotshelf *lenient = open_way(ATTACHED, &server);
    expect_ok(lenient, "BOARD.DEFINE b");
    hotshelf_options options = HOTSHELF_OPTIONS_INIT;
    options.require_live = true;
    hotshelf *strict;
    cr_assert_eq(hotshelf_attach(&strict, server.dir, &options), 0);
    cr_assert_eq(hotshelf_board_top(strict, S("b"), NULL, 0, NULL), 0);

    server_freeze(&server);
    while (hotshelf_server_liveness(strict) == HOTSHELF_LIVE)
        usleep(50000);
    cr_assert_eq(hotshelf_server_liveness(lenient), HOTSHELF_SILENT);
    cr_assert_eq(hotshelf_board_top(strict, S("b"), NULL, 0, NULL), -ESTALE);
    cr_assert_eq(hotshelf_board_top(lenient, S("b"), NULL, 0, NULL), 0);

    server_kill(&server);
    cr_assert_eq(hotshelf_server_liveness(lenient), HOTSHELF_GONE);
    cr_assert_eq(hotshelf_board_top(strict, S("b"), NULL, 0, NULL), -ESTALE);
    cr_assert_eq(hotshelf_board_top(lenient, S("b"), NULL, 0, NULL), 0);
    cr_assert_lt(send_line(lenient, "BOARD.DEFINE lost"), 0);

    server_start(&server);
    expect_ok(lenient, "BOARD.DEFINE later");
    cr_assert_eq(hotshelf_board_top(strict, S("later"), NULL, 0, NULL), 0);
    cr_assert_eq(hotshelf_server_liveness(strict), HOTSHELF_LIVE);
    hotshelf_close(strict);
    hotshelf_close(lenient);
    server_remove(&server);
}

Test(library, a_lost_server_fails_what_was_owed_and_the_rest_of_a_transaction)
{
    for (enum way way = CONNECTED; way <= ATTACHED; way++) {
        struct test_server server;
        hotshelf *handle = open_way(way, &server);
        expect_ok(handle, "MULTI");
        server_freeze(&server);
        cr_assert(!send_line(handle, "ZADD z 1 a") && !send_line(handle, "ZADD z 1 b") &&
                  !hotshelf_flush(handle));
        server_kill(&server);
        cr_assert_lt(hotshelf_receive(handle, NULL), 0);
        cr_assert_lt(send_line(handle, "EXEC"), 0);
        cr_assert_lt(hotshelf_receive(handle, NULL), 0);
        server_start(&server);

        expect_ok(handle, "MULTI");
        expect_ok(handle, "ZADD z 1 a");
        cr_assert_eq(hotshelf_send(handle, "ZADD", &(hotshelf_value){HOTSHELF_LIST}, 1),
                     HOTSHELF_INVALID);
        cr_assert_eq(send_line(handle, "EXEC"), -ECONNRESET);

        expect_ok(handle, "MULTI");
        server_kill(&server);
        server_start(&server);
        cr_assert_eq(send_line(handle, "ZADD z 1 c"), -ECONNRESET);
        cr_assert_eq(send_line(handle, "EXEC"), -ECONNRESET);
        cr_assert_eq(expect_ok(handle, "ZREVRANGE z 0 -1")->list.count, 0);
        cr_assert_eq(expect_ok(handle, "ZADD z 1 d")->integer, 1);
        hotshelf_close(handle);
        server_remove(&server);
    }
}

Test(library, a_late_answer_from_an_earlier_server_never_replaces_a_later_state)
{
    struct test_server server;
    hotshelf *handle = open_way(ATTACHED, &server);
    server_kill(&server);
    server_start(&server);
    server_freeze(&server);
    cr_assert_eq(hotshelf_server_liveness(handle), HOTSHELF_GONE);
    server_thaw(&server);
    expect_ok(handle, "ZADD z 1 a");
    server_kill(&server);
    server_start(&server);
    expect_ok(handle, "ZADD z 1 b");
    server_kill(&server);
    cr_assert_eq(expect_ok(handle, "ZREVRANGE z 0 -1")->list.count, 2);
    hotshelf_close(handle);
    server_remove(&server);
}

Test(library, clients_killed_in_mid_write_leave_the_server_whole)
{
    struct random random = RANDOM_FOR_THIS_TEST();
    struct test_server server;
    hotshelf *handle = open_way(ATTACHED, &server);
    expect_ok(handle, "ZADD z 0 a 0 b");
    for (int round = 0; round < 60; round++) {
        pid_t child = fork();
        while (child == 0) {
            /* It inherits a handle whose rings are its parent's, and must get its own. */
            for (int i = 0; i < 300; i++)
                if (send_line(handle, "MULTI") || send_line(handle, "ZINCRBY z 1 a") ||
                    send_line(handle, "ZINCRBY z 1 b") || send_line(handle, "EXEC"))
                    _exit(1);
            for (int i = 0; i < 1200; i++)
                if (hotshelf_receive(handle, NULL))
                    _exit(1);
        }
        usleep(random_below(&random, 10000));
        kill(child, SIGKILL);
        cr_assert_eq(exit_status_of(child), -SIGKILL);
        cr_assert_eq(expect_ok(handle, "ZADD other 1 %d", round)->integer, 1);
        const hotshelf_value *rows = expect_ok(handle, "ZREVRANGE z 0 1 WITHSCORES")->list.items;
        cr_assert(rows[0].list.items[1].real == rows[1].list.items[1].real);
    }
    cr_assert_gt(expect_ok(handle, "ZINCRBY z 0 a")->real, 0);
    hotshelf_close(handle);
    server_remove(&server);
}

Test(library, two_engines_live_in_one_process_and_each_locks_its_directory)
{
    struct test_server places[2];
    hotshelf *engines[] = {open_way(EMBEDDED, &places[0]), open_way(EMBEDDED, &places[1])};
    expect_ok(engines[0], "ZADD z 1 first");
    expect_ok(engines[1], "ZADD z 1 second");
    hotshelf *intruder;
    cr_assert_eq(hotshelf_open(&intruder, places[0].dir, NULL), -EBUSY);
    cr_assert(strstr(hotshelf_message(intruder), "in use"));
    cr_assert_eq(send_line(intruder, "ZADD z 1 third"), -ENOTCONN);
    hotshelf_close(intruder);

    hotshelf_close(engines[0]);
    server_start(&places[0]);
    engines[0] = server_attach(&places[0]);
    for (size_t i = 0; i < 2; i++) {
        hotshelf_items members = expect_ok(engines[i], "ZREVRANGE z 0 -1")->list;
        cr_assert(members.count == 1 && is_text(members.items[0].bytes, i ? "second" : "first"));
        hotshelf_close(engines[i]);
        server_remove(&places[i]);
    }
}
