#include "net/node/repair.h"

#include "engine/wal/quarantine.h"
#include "engine/wal/wal_survey.h"
#include "net/io/time.h"
#include "net/replication/handshake.h"
#include "net/replication/node_file.h"
#include "net/server/notice.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#define PATIENCE_MS 10000 /* for a leader to appear; and with etcd, a lease on top of that */
#define RETRY_US 100000

struct repair {
    const struct node_options *options;
    struct directory directory;
    struct node_file node_file;
    struct wal_survey survey;
    struct handshake handshake; /* its `failure` is why there can be no repair, or none yet */
};

/* Returns 1 if the leader's log has that batch, 0 if it may not, or an error. -EAGAIN may pass. */
static int leader_has(struct repair *repair, const struct batch_header *batch)
{
    struct handshake *handshake = &repair->handshake;
    const struct repl_welcome *welcome = &handshake->welcome;
    handshake->hello.last = *batch;
    if (handshake_probe(handshake))
        return -EAGAIN;
    if (welcome->verdict >= REPL_TRY_LATER)
        return fail(&handshake->failure, welcome->verdict == REPL_TRY_LATER ? -EAGAIN : -EPERM,
                    "%s", welcome->text);
    if (welcome->log_id != batch->log_id || welcome->epoch < handshake->hello.epoch)
        return 0;
    if (welcome->verdict != REPL_CHECKPOINT)
        return welcome->verdict == REPL_CONTINUE;
    /*
     * It has no log from so far back. With etcd, whatever may lose a write begins an era. Without,
     * a leader that was restored from a backup looks like one that has only restarted.
     */
    bool has_lost_none = repair->options->mailbox
                             ? batch_era(welcome->epoch) == batch_era(batch->epoch)
                             : welcome->epoch == batch->epoch;
    return has_lost_none && welcome->batch.number >= batch->number;
}

static int prove_leader_has_all(struct repair *repair)
{
    const struct wal_survey *survey = &repair->survey;
    int has = leader_has(repair, &survey->last_change);
    /* A batch in doubt was never acknowledged, if a node that had every such batch lacks it. */
    uint64_t epoch = repair->handshake.welcome.epoch;
    if (has == 0 && survey->before_doubt.number > 0 &&
        batch_term(epoch) > batch_term(survey->last.epoch) &&
        batch_era(epoch) == batch_era(survey->last.epoch))
        has = leader_has(repair, &survey->before_doubt);
    if (has != 0)
        return MIN(has, 0);
    return fail(&repair->handshake.failure, -EEXIST,
                "it may lack batch %" PRIu64 ", which was here", survey->last_change.number);
}

static int ask_leader(struct repair *repair)
{
    struct handshake *handshake = &repair->handshake;
    struct mailbox *mailbox = repair->options->mailbox;
    int error = mailbox ? membership_find_leader(mailbox, handshake->hello.node, &handshake->leader,
                                                 &handshake->failure)
                        : 0;
    if (error || !(error = prove_leader_has_all(repair)))
        return error;
    struct failure cause = handshake->failure;
    return fail(&handshake->failure, error, "%s: %s", address_text(&handshake->leader).text,
                cause.text);
}

static int await_proof(struct repair *repair, const struct failure *damage)
{
    const struct node_options *options = repair->options;
    const struct node_record *stored = &repair->node_file.stored;
    struct handshake *handshake = &repair->handshake;
    repair->survey = wal_survey(&repair->directory.files);
    if (repair->survey.last.number == 0 || repair->survey.is_mixed)
        return fail(&handshake->failure, -EBADMSG, "the files do not show which log they are of");
    if (stored->keeps_data)
        return fail(&handshake->failure, -EEXIST, "a leader has lacked writes that were here");
    handshake->hello = (struct repl_hello){.node = MAX(stored->id, 1),
                                           .epoch = MAX(stored->epoch, repair->survey.last.epoch),
                                           .port = MAX(options->server.port, 1)};
    handshake_introduce(&handshake->hello, &options->replication,
                        options->replication.is_remote || stored->region == REGION_REMOTE);
    notice_printf(options->server.notice, "%s. Looking for a leader that has all the data",
                  damage->text);
    int64_t until_ms =
        time_steady_ms() + PATIENCE_MS + (options->mailbox ? options->mailbox->lease_ms : 0);
    int error;
    const struct replication_options *replication = &options->replication;
    for (size_t next = 1; (error = ask_leader(repair)) == -EAGAIN && time_steady_ms() < until_ms;
         next++) {
        if (replication->source_count > 1)
            handshake->leader = replication->sources[next % replication->source_count];
        usleep(RETRY_US);
    }
    return error;
}

/* Its role is stored first, so that no crash leaves an empty node that thinks it leads. */
static int set_aside(struct repair *repair)
{
    const struct server_options *options = &repair->options->server;
    struct handshake *handshake = &repair->handshake;
    struct file_name name;
    int error =
        node_file_store_following(&repair->node_file, &handshake->leader, &handshake->failure);
    if (error || (error = quarantine(&repair->directory, &name, &handshake->failure)))
        return error;
    notice_printf(options->notice,
                  "%s has all the data, so it is fetched from there. The damaged files are in "
                  "%s/%s, which you may remove",
                  address_text(&handshake->leader).text, options->dir, name.text);
    return 0;
}

static bool has_peers(struct repair *repair)
{
    const struct node_options *options = repair->options;
    repair->node_file = (struct node_file){&repair->directory, .stores_leader = !options->mailbox};
    if (!options->replication.is_possible ||
        node_file_read(&repair->node_file, &repair->handshake.failure))
        return false;
    const struct node_record *stored = &repair->node_file.stored;
    repair->handshake.leader = options->replication.leader;
    if (!repair->handshake.leader.port && stored->role == STORED_FOLLOWER)
        repair->handshake.leader = stored->leader;
    return options->mailbox || repair->handshake.leader.port;
}

bool repair_from_peer(const struct node_options *options, struct failure *failure)
{
    struct repair repair = {options, .handshake.options = &options->server};
    struct failure *obstacle = &repair.handshake.failure;
    if (directory_open(&repair.directory, options->server.dir, DIRECTORY_LOCKED, obstacle))
        return false;
    bool is_tried = has_peers(&repair);
    const struct tls_paths *tls = &options->server.tls;
    bool is_repaired =
        is_tried &&
        !(tls->each[TLS_CERT] &&
          tls_context_load_for_client(&repair.handshake.tls_context, tls, obstacle)) &&
        !await_proof(&repair, failure) && !set_aside(&repair);
    SSL_CTX_free(repair.handshake.tls_context);
    directory_close(&repair.directory);
    struct failure damage = *failure;
    if (is_tried && !is_repaired)
        fail(failure, -EBADMSG, "%s. It cannot be repaired from a peer: %s", damage.text,
             obstacle->text);
    return is_repaired;
}
