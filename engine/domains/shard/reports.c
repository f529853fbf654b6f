#include "engine/domains/shard/reports.h"

#include "engine/values/uint48.h"

#define REPORT_EVERY_MS 100 /* while there are changes, none of which is urgent */
#define OVERTAKEN_WITHIN_MS 10000

static const struct fact_field head_fields[] = {
    FACT_NUMBER(struct report_head, epoch, 0, INT64_MAX),
    FACT_NUMBER(struct report_head, batch, 0, INT64_MAX),
    FACT_NUMBER(struct report_head, log, 0, INT64_MAX),
    FACT_NUMBER(struct report_head, through, 0, UINT32_MAX),
    FACT_NUMBER(struct report_head, catalog_version, 0, CATALOG_VERSION_MAX),
    FACT_NUMBER(struct report_head, last_grant, 0, UINT48_MAX),
};

const struct fact_type report_head = {0xf3, FIELDS(head_fields)};

struct receipt {
    int64_t log, through, era;
};

static const struct fact_field receipt_fields[] = {
    FACT_NUMBER(struct receipt, log, 0, INT64_MAX),
    FACT_NUMBER(struct receipt, through, 0, UINT32_MAX),
    FACT_NUMBER(struct receipt, era, 0, INT64_MAX - 1),
};

static const struct fact_type receipt_record = {0xf4, FIELDS(receipt_fields)};

/* A catalog that may have lost writes, or taken reports out of order, is told everything again. */
static void take_receipt(struct sharding *sharding, struct bytes answer)
{
    struct receipt receipt;
    if (!message_take(&answer, &receipt_record, &receipt) || receipt.log != sharding->reports.id)
        return;
    if (receipt.era != sharding->reported_era)
        change_log_end(&sharding->reports);
    else if (receipt.through == sharding->whole_through)
        sharding->confirmed_ms = sharding->whole_ms;
    sharding->reported_era = receipt.era;
    sharding->reported_through = MAX(sharding->reported_through, receipt.through);
}

/*
 * A shard that has no slots left may be replaced by an empty one with the same number. The catalog
 * passes its last grant id on to that one, so that no id is given twice.
 */
static hotshelf_status send_report(struct call *call)
{
    struct state *state = &call->writer->state;
    struct sharding *sharding = sharding_of(state);
    struct change_log *log = &sharding->reports;
    const struct log *wal = &call->writer->log;
    struct report_head head = {(int64_t)wal->epoch,
                               (int64_t)wal->end.last.number + (wal->open_size > 0), log->id,
                               sharding->reported_through,
                               .last_grant = shard_has_slots(state) ? 0 : call->root->last_grant};
    struct message report = {0};
    while ((size_t)head.through < change_log_length(log) &&
           report.records < message_records_max(state)) {
        reply_pace(call->reply, (size_t)head.through);
        struct change change = change_log_read(log, (size_t)head.through++);
        sharded_form_of(change.domain)->put_report(call, &change, &report);
    }
    sharding->must_report = (size_t)head.through < change_log_length(log);
    sharding->reported_ms = call->writer->steady_ms;
    if (!sharding->must_report) {
        sharding->whole_through = head.through;
        sharding->whole_ms = sharding->reported_ms;
    }
    /* The pauses that it has made by itself must get there first. */
    head.catalog_version = sharding->must_report ? 0 : shard_of(state)->catalog_version;
    hotshelf_status status =
        envelope_send(call, shard_of(state)->catalog_number, &report_head, &head, &report.bytes);
    buffer_free(&report.bytes);
    return status;
}

hotshelf_status reports_next(struct call *call, const struct outcome *outcome)
{
    struct sharding *sharding = sharding_of(&call->writer->state);
    if (outcome->answer.data)
        take_receipt(sharding, outcome->answer);
    sharding->must_report |= outcome->failure.data != NULL;
    sharding->is_recounting = outcome->recounts;
    if (outcome->recounts && outcome->failure.data)
        change_log_end(&sharding->reports);
    if (courier_open_log(call, &sharding->reports)) {
        sharding->reported_through = 0;
        sharding->whole_through = UNSET;
        sharding->must_report = true;
    }
    bool has_changes = (size_t)sharding->reported_through < change_log_length(&sharding->reports);
    int64_t quiet_ms = call->writer->steady_ms - sharding->reported_ms;
    if (sharding->must_report || quiet_ms >= (has_changes ? REPORT_EVERY_MS : IDLE_WAIT_MS))
        return send_report(call);
    return courier_wait(call, REPORT_EVERY_MS);
}

int64_t reports_lag_ms(struct writer *writer)
{
    const struct sharding *sharding = sharding_of(&writer->state);
    bool has_all = sharding->reports.id &&
                   (size_t)sharding->reported_through == change_log_length(&sharding->reports);
    return has_all ? 0 : MAX(writer->steady_ms - sharding->confirmed_ms, 1);
}

static bool is_older(const struct peer *peer, const struct report_head *head)
{
    return head->epoch != peer->epoch ? head->epoch < peer->epoch : head->batch < peer->batch;
}

/*
 * An older report would bring counts of held grants back. A new log's epochs start over, though,
 * and a new leader cannot tell which is older. So a report that may be late begins an era.
 */
static hotshelf_status put_in_order(struct call *call, struct peer *peer,
                                    const struct report_head *head)
{
    const struct writer *writer = call->writer;
    if (is_older(peer, head) && writer->steady_ms - peer->reported_ms < OVERTAKEN_WITHIN_MS)
        return REFUSE(call, HOTSHELF_STALE, "a later report has come already");
    if (is_older(peer, head) || peer->era == 0)
        peer->era = MAX(peer->era + 1, call->now_ms + writer->steady_ms);
    peer->heard_ms = peer->reported_ms = writer->steady_ms;
    peer->epoch = head->epoch;
    peer->batch = head->batch;
    return HOTSHELF_OK;
}

/* So does each change of leader. */
static int64_t era_of(const struct call *call, const struct peer *peer)
{
    return (int64_t)(((uint64_t)peer->era + call->writer->log.epoch) % (INT64_MAX - 1));
}

hotshelf_status reports_take(struct call *call, const struct envelope *envelope,
                             const struct report_head *head, struct bytes records)
{
    struct state *state = &call->writer->state;
    struct peer *peer = &sharding_of(state)->peers[envelope->from];
    hotshelf_status status = put_in_order(call, peer, head);
    if (!status)
        status = ids_raise(call, (struct ids_raised){head->last_grant});
    struct message_reader reader;
    message_reader_init(&reader, MESSAGE_REPORT);
    for (size_t done = 0; !status && records.size > 0; done++) {
        reply_pace(call->reply, done);
        if (!(status = message_read(&reader, &records, call->refusal)))
            status = reader.handler->take(call, reader.record);
    }
    if (status)
        return status;
    if (head->catalog_version > peer->catalog_version) {
        peer->catalog_version = head->catalog_version;
        sharding_wake_stalled(state);
    }
    return envelope_answer(call, &receipt_record,
                           &(struct receipt){head->log, head->through, era_of(call, peer)}, NULL);
}
