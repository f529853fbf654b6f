#include "simulation/cluster/requests.h"

#include "simulation/cluster/fibers.h"
#include "simulation/cluster/ledger.h"
#include "simulation/cluster/run.h"

#define NAME WRITE_NAME_FORMAT

/* A transaction is read by one too, which must show both of its members or neither. */
static bool is_transaction(const struct step *step)
{
    return (step->kind == STEP_WRITE || step->kind == STEP_READ || step->kind == STEP_FINAL_READ) &&
           ledger_kind(step->number) == WRITE_TRANSACTION;
}

static void send_write(struct connection *connection, uint32_t number)
{
    if (ledger_kind(number) == WRITE_CLAIM)
        connection_add(connection, "COUPON.CLAIM offer " NAME, number);
    else
        connection_add(connection, "ZADD members %u " NAME, number, number);
    if (ledger_kind(number) == WRITE_TRANSACTION) {
        connection_add(connection, "ZINCRBY totals 1 transactions");
        connection_add(connection, "ZADD twins %u " NAME, number, number);
    }
}

static void send_read(struct connection *connection, uint32_t number)
{
    if (ledger_kind(number) == WRITE_CLAIM)
        connection_add(connection, "COUPON.WALLET " NAME, number);
    else
        connection_add(connection, "ZSCORE members " NAME, number);
    if (ledger_kind(number) == WRITE_TRANSACTION)
        connection_add(connection, "ZSCORE twins " NAME, number);
}

static char *echo_text(uint32_t size)
{
    return g_strnfill(size, (char)('a' + size % 26));
}

void step_send(struct connection *connection, struct step *step)
{
    step->asked_us = now_us();
    g_autofree char *text = step->kind == STEP_ECHO ? echo_text(step->number) : NULL;
    if (is_transaction(step))
        connection_add(connection, "MULTI");
    if (step->kind == STEP_DEFINE)
        connection_add(connection, "COUPON.DEFINE offer STOCK %u AMOUNT 5", step->number);
    else if (step->kind == STEP_WRITE)
        send_write(connection, step->number);
    else if (step->kind == STEP_READ || step->kind == STEP_FINAL_READ)
        send_read(connection, step->number);
    else if (step->kind == STEP_ECHO)
        connection_add(connection, "ECHO %s", text);
    else
        connection_add(connection, step->kind == STEP_CHECKPOINT ? "BGSAVE" : "FAILOVER");
    if (is_transaction(step))
        connection_add(connection, "EXEC");
}

static const char *word_at(const GPtrArray *words, uint32_t index)
{
    return index < words->len ? words->pdata[index] : "";
}

static bool is_at(const GPtrArray *words, uint32_t index, const char *word)
{
    return strcmp(word_at(words, index), word) == 0;
}

static int64_t number_at(const GPtrArray *words, uint32_t index)
{
    return strtoll(word_at(words, index), NULL, 10);
}

/* Zero if the reply has no such field. */
static int64_t field_of(const GPtrArray *words, const char *key)
{
    uint32_t index = 0;
    while (index < words->len && !is_at(words, index, key))
        index++;
    return number_at(words, index + 1);
}

/* Those that any request may get while the cluster is in trouble. */
static bool is_refusal(const GPtrArray *words)
{
    static const char *const refusals[] = {"-READONLY ", "-TRYAGAIN ", "-LOADING ", "-MASTERDOWN ",
                                           "-EXECABORT "};
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        if (words->len == 1 && g_str_has_prefix(word_at(words, 0), refusals[i]))
            return true;
    return false;
}

static void expect_reply(bool is_right, const char *request, const GPtrArray *words)
{
    EXPECT(is_right, "a reply is wrong or out of order: %s got %u words, \"%.100s\" first", request,
           words->len, word_at(words, 0));
}

static bool judge_write(const struct connection *connection, uint32_t number,
                        const GPtrArray *words)
{
    enum write_kind kind = ledger_kind(number);
    bool is_sold_out = kind == WRITE_CLAIM && g_str_has_prefix(word_at(words, 0), "-SOLD_OUT ");
    if (is_sold_out || is_refusal(words)) {
        ledger_refuse(number, is_sold_out);
        return is_sold_out;
    }
    EXPECT(!g_str_has_prefix(word_at(words, 0), "-NOT_FOUND "),
           "a committed write was lost: the coupon's definition");
    int64_t result = kind == WRITE_CLAIM ? field_of(words, "id") : number_at(words, 1);
    if (kind == WRITE_MEMBER)
        expect_reply(words->len == 1 && is_at(words, 0, "1"), "ZADD", words);
    else if (kind == WRITE_TRANSACTION)
        expect_reply(words->len == 3 && is_at(words, 0, "1") && result > 0 && is_at(words, 2, "1"),
                     "EXEC", words);
    else
        expect_reply(result > 0, "COUPON.CLAIM", words);
    ledger_acknowledge(number, connection->number, result);
    return true;
}

static void judge_read(const struct connection *connection, const struct step *step,
                       const GPtrArray *words)
{
    struct sighting sighting = {step->number, .connection = connection->number,
                                .asked_us = step->asked_us,
                                .is_final = step->kind == STEP_FINAL_READ};
    if (ledger_kind(step->number) == WRITE_CLAIM) {
        sighting.grant = field_of(words, "id");
        sighting.is_present = sighting.grant > 0;
        expect_reply(sighting.is_present || words->len == 0, "COUPON.WALLET", words);
    } else {
        g_autofree char *score = g_strdup_printf("%u", step->number);
        sighting.is_present = is_at(words, 0, score);
        expect_reply(words->len == (is_transaction(step) ? 2 : 1) &&
                         (sighting.is_present || is_at(words, 0, NIL)),
                     "ZSCORE", words);
        EXPECT(is_at(words, words->len - 1, word_at(words, 0)), "a read shows half of write %u",
               step->number);
    }
    ledger_observe(&sighting);
}

/* Returns whether it was done. */
static bool judge(const struct connection *connection, const struct step *step,
                  const GPtrArray *words)
{
    if (step->kind == STEP_WRITE)
        return judge_write(connection, step->number, words);
    if (step->kind == STEP_ECHO) {
        g_autofree char *text = echo_text(step->number);
        expect_reply(words->len == 1 && is_at(words, 0, text), "ECHO", words);
    } else if (is_refusal(words) ||
               (step->kind == STEP_HANDOVER && g_str_has_prefix(word_at(words, 0), "-ERR "))) {
        return false;
    } else if (step->kind == STEP_READ || step->kind == STEP_FINAL_READ) {
        judge_read(connection, step, words);
    } else if (step->kind == STEP_CHECKPOINT) {
        expect_reply(g_str_has_prefix(word_at(words, 0), "Background saving"), "BGSAVE", words);
    } else {
        expect_reply(is_at(words, 0, "OK"), "COUPON.DEFINE or FAILOVER", words);
    }
    return true;
}

int step_await(struct connection *connection, const struct step *step, int64_t until_us)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    uint32_t before_exec = !is_transaction(step) ? 0 : step->kind == STEP_WRITE ? 4 : 3;
    for (uint32_t i = 0; i <= before_exec; i++) {
        int error = connection_await(connection, until_us, words);
        if (error)
            return error;
        if (i < before_exec)
            expect_reply(i == 0 ? is_at(words, 0, "OK")
                                : is_at(words, 0, "QUEUED") || is_refusal(words),
                         "MULTI or a queued command", words);
    }
    return judge(connection, step, words);
}

int requests_check_totals(struct connection *connection, int64_t until_us)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    connection_add(connection, "ZCARD members");
    connection_add(connection, "ZSCORE totals transactions");
    connection_add(connection, "COUPON.INFO offer");
    int64_t totals[3];
    for (size_t i = 0; i < COUNT_OF(totals); i++) {
        int error = connection_await(connection, until_us, words);
        if (error || is_refusal(words))
            return error;
        totals[i] = words->len == 1 ? number_at(words, 0) : field_of(words, "issued");
    }
    ledger_check_totals(totals[0], totals[1], totals[2]);
    return 1;
}
