#include "engine/domains/shard/catalog_copy.h"

#include "engine/sharding/shard_facts.h"
#include "engine/values/uint48.h"

#define REST_MS 50
#define CHANGES_PER_MESSAGE_MAX 50000 /* most may be nothing new to the shard that asks */

/* clang-format off */
// NOLINTBEGIN(bugprone-macro-parentheses): `member` is a path within a struct
#define CURSOR_FIELDS(type, member)                                                                \
    FACT_NUMBER(type, member.log, 0, INT64_MAX),                                                   \
    FACT_NUMBER(type, member.position, 0, UINT32_MAX),                                             \
    FACT_NUMBER(type, member.progress.step, 0, INT64_C(1) << 53),                                  \
    FACT_NUMBER(type, member.progress.stamp, 0, CATALOG_VERSION_MAX)
// NOLINTEND(bugprone-macro-parentheses)
/* clang-format on */

static const struct fact_field asked_fields[] = {
    CURSOR_FIELDS(struct news_asked, cursor),
    FACT_NUMBER(struct news_asked, version, 0, CATALOG_VERSION_MAX),
    FACT_NUMBER(struct news_asked, era, 0, INT64_MAX - 1),
    FACT_NUMBER(struct news_asked, has_slots, 0, 1),
};

const struct fact_type news_asked = {0xf1, FIELDS(asked_fields)};

struct news_head {
    struct news_cursor from, next;
    int64_t version, era, is_end;
    int64_t last_grant; /* see reports.c */
};

static const struct fact_field head_fields[] = {
    CURSOR_FIELDS(struct news_head, from),
    CURSOR_FIELDS(struct news_head, next),
    FACT_NUMBER(struct news_head, version, 1, CATALOG_VERSION_MAX),
    FACT_NUMBER(struct news_head, era, 0, INT64_MAX - 1),
    FACT_NUMBER(struct news_head, is_end, 0, 1),
    FACT_NUMBER(struct news_head, last_grant, 0, UINT48_MAX),
};

static const struct fact_type news_head = {0xf2, FIELDS(head_fields)};

/* The catalog's side */

/* Every share of stock changes with the number of borrowers, so all coupons are listed again. */
static hotshelf_status count_borrower(struct call *call, int64_t number, bool has_slots)
{
    struct state *state = &call->writer->state;
    struct shard_state next = *shard_of(state);
    if (((uint64_t)next.borrowers >> number & 1) == has_slots)
        return HOTSHELF_OK;
    next.borrowers = (int64_t)((uint64_t)next.borrowers ^ UINT64_C(1) << number);
    change_log_end(&sharding_of(state)->news);
    sharding_wake_couriers(state);
    return shard_store(call, &next);
}

/* What a change cannot be sent for is tried again in the next message. */
static hotshelf_status put_changes(struct call *call, struct news *news, int64_t *position)
{
    struct change_log *log = &sharding_of(&call->writer->state)->news;
    for (size_t done = 0; (size_t)*position < change_log_length(log) && !news_is_full(news) &&
                          done < CHANGES_PER_MESSAGE_MAX;
         done++, ++*position) {
        reply_pace(call->reply, done);
        struct change change = change_log_read(log, (size_t)*position);
        hotshelf_status status = sharded_form_of(change.domain)->put_news(call, &change, news);
        if (status || news->progress.step > 0)
            return done == 0 ? status : HOTSHELF_OK;
    }
    return HOTSHELF_OK;
}

hotshelf_status catalog_answer(struct call *call, const struct envelope *envelope,
                               const struct news_asked *ask)
{
    struct state *state = &call->writer->state;
    struct sharding *sharding = sharding_of(state);
    sharding->peers[envelope->from].heard_ms = call->writer->steady_ms;
    hotshelf_status status = count_borrower(call, envelope->from, ask->has_slots);
    if (status)
        return status;
    courier_open_log(call, &sharding->news);
    for (size_t domain = 1; domain <= DOMAINS; domain++)
        if (sharded_form_of(domain) && sharded_form_of(domain)->before_news)
            sharded_form_of(domain)->before_news(call);
    struct news_head head = {.version = shard_of(state)->catalog_version,
                             .era = call->root->ids_epoch,
                             .last_grant = call->root->last_grant};
    head.from.log = sharding->news.id ^ head.era;
    int64_t length = (int64_t)change_log_length(&sharding->news);
    if (ask->cursor.log == head.from.log && ask->cursor.position <= length)
        head.from = ask->cursor;
    if (head.from.position == length && call->request->wait)
        return courier_wait(call, IDLE_WAIT_MS);
    struct news news = {.records_max = message_records_max(state),
                        .shard = envelope->from,
                        .version = ask->era == head.era ? ask->version : 0,
                        .progress = head.from.progress};
    head.next = head.from;
    status = put_changes(call, &news, &head.next.position);
    head.next.progress = news.progress;
    head.is_end =
        head.next.position == (int64_t)change_log_length(&sharding->news) && sharding->news.id != 0;
    if (!status)
        status = envelope_answer(call, &news_head, &head, &news.message.bytes);
    buffer_free(&news.message.bytes);
    return status;
}

/* Each shard's side */

static bool is_same_place(const struct news_cursor *a, const struct news_cursor *b)
{
    return a->log == b->log && a->position == b->position && a->progress.step == b->progress.step;
}

static void begin_pass(struct sharding *sharding, struct news_cursor start)
{
    sharding->cursor = sharding->pass_start = start;
    sharding->has_put_off = false;
    g_clear_pointer(&sharding->listed, g_hash_table_unref);
    if (start.position == 0)
        sharding->listed =
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
}

static bool drop_unlisted(struct call *call)
{
    bool has_dropped_all = true;
    for (size_t domain = 1; domain <= DOMAINS; domain++) {
        const struct sharded_form *form = sharded_form_of(domain);
        if (form && form->drop_unlisted && form->drop_unlisted(call))
            has_dropped_all = false;
    }
    return has_dropped_all;
}

/* Only a pass in which nothing was put off brings the shard up to the catalog's version. */
static hotshelf_status end_pass(struct call *call, const struct news_head *head)
{
    struct state *state = &call->writer->state;
    struct sharding *sharding = sharding_of(state);
    bool is_copy = shard_copies_catalog(state);
    bool is_whole =
        !sharding->has_put_off && (!sharding->listed || !is_copy || drop_unlisted(call));
    struct shard_state next = *shard_of(state);
    next.catalog_heard = head->version;
    if (is_whole) {
        next.catalog_version = head->version;
        next.catalog_era = head->era;
    }
    hotshelf_status status = HOTSHELF_OK;
    if (is_copy && memcmp(&next, shard_of(state), sizeof next) != 0) {
        status = shard_store(call, &next);
        sharding->must_report = true;
        sharding_wake_couriers(state);
    }
    sharding->rests = !is_whole || status;
    begin_pass(sharding, sharding->rests ? sharding->pass_start : sharding->cursor);
    return status;
}

/* False for news that is older than some that this shard has had, or is out of its place. */
static bool is_next(struct state *state, const struct news_head *head)
{
    struct sharding *sharding = sharding_of(state);
    const struct shard_state *shard = shard_of(state);
    if (shard_copies_catalog(state) && head->version < shard->catalog_newest &&
        head->era <= shard->catalog_era)
        return false;
    if (head->from.log != sharding->cursor.log && head->from.position == 0 &&
        head->from.progress.step == 0)
        begin_pass(sharding, head->from);
    return is_same_place(&head->from, &sharding->cursor);
}

/* A record that cannot be taken in now keeps none of the others waiting. */
static hotshelf_status adopt(struct call *call, struct bytes input)
{
    struct state *state = &call->writer->state;
    struct sharding *sharding = sharding_of(state);
    struct news_head head;
    if (!message_take(&input, &news_head, &head))
        return REFUSE(call, HOTSHELF_INVALID, "the answer is no news");
    if (!is_next(state, &head))
        return HOTSHELF_OK;
    struct shard_state next = *shard_of(state);
    sharding->is_after_loss = next.catalog_version > 0 && next.catalog_era != head.era;
    hotshelf_status status = HOTSHELF_OK;
    if (shard_copies_catalog(state) && next.catalog_newest != head.version) {
        next.catalog_newest = head.version;
        status = shard_store(call, &next);
    }
    if (!status && !shard_has_slots(state))
        status = ids_raise(call, (struct ids_raised){head.last_grant});
    struct message_reader reader;
    message_reader_init(&reader, MESSAGE_NEWS);
    for (size_t done = 0; !status && input.size > 0; done++) {
        reply_pace(call->reply, done);
        status = message_read(&reader, &input, call->refusal);
        if (!status && !shard_copies_catalog(state) && !reader.handler->is_for_catalog_too)
            continue;
        if (!status && reader.handler->take(call, reader.record))
            sharding->has_put_off = true;
    }
    if (status)
        return status;
    sharding->cursor = head.next;
    return head.is_end ? end_pass(call, &head) : HOTSHELF_OK;
}

hotshelf_status catalog_copy_next(struct call *call, const struct outcome *outcome)
{
    struct state *state = &call->writer->state;
    struct sharding *sharding = sharding_of(state);
    hotshelf_status status = outcome->answer.data ? adopt(call, outcome->answer) : HOTSHELF_OK;
    if (status)
        return status;
    if (sharding->rests && call->request->wait)
        return courier_wait(call, REST_MS);
    sharding->rests = false;
    const struct shard_state *shard = shard_of(state);
    return envelope_send(call, shard->catalog_number, &news_asked,
                         &(struct news_asked){sharding->cursor, shard->catalog_version,
                                              shard->catalog_era, shard_has_slots(state)},
                         NULL);
}
