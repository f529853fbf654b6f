/* hotshelf_read_many(), against the same reads made one at a time. */
#include "support/servers.h"

#include <errno.h>

TestSuite(read_many, .timeout = 300);

#define S hotshelf_str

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

Test(read_many, many_reads_at_once_are_answered_as_each_is_alone)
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

Test(read_many, many_reads_take_arguments_from_the_last_reply_and_never_write)
{
    on_each_way(check_rules_of_reading_many);
}

Test(read_many, each_of_many_reads_has_its_own_status_when_the_server_is_gone)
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
