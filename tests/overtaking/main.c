/*
 * Every read of the command table, overtaken by the writer at every access that it makes to the
 * segment. Unless its view is lapped it must reply as of the view's instant, byte for byte. If the
 * view is lapped, it must either still do that, or end and know that it was lapped.
 */
#include "engine/command/rights.h"
#include "engine/domains/shard/shard_commands.h"
#include "overtaking/reads.h"
#include "overtaking/replay.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define HUNG_AFTER_S 300 /* a request takes about one at most */

/* The library's own form of COUPON.PAGE, which is in no table. */
extern const struct command coupon_page_of_structs;

static const char *const stage_names[STAGES] = {"viewed", "edited", "freed",    "moved",
                                                "reused", "lapped", "evacuated"};

/* A read that starts at a later stage than its view's is overtaken while it reads before-images. */
static const struct overtaking moves[] = {
    {STAGE_VIEWED, STAGE_EDITED}, {STAGE_VIEWED, STAGE_FREED},    {STAGE_EDITED, STAGE_FREED},
    {STAGE_VIEWED, STAGE_REUSED}, {STAGE_VIEWED, STAGE_LAPPED},   {STAGE_FREED, STAGE_LAPPED},
    {STAGE_VIEWED, STAGE_MOVED},  {STAGE_MOVED, STAGE_EVACUATED},
};

struct checker {
    struct command_table table;
    struct recording recording;
    struct answer expected, got;
    uint64_t requests, fetches, runs;
};

/* What is being tried, for a failure to name, also from a signal handler. */
static char trial[256];

static void fail_trial(const char *fault)
{
    fprintf(stderr, "%s: %s\n", trial, fault);
    _exit(1);
}

static void name_trial(int number)
{
    (void)!write(STDERR_FILENO, trial, strlen(trial));
    signal(number, SIG_DFL);
    raise(number);
}

static void expect(bool holds, const char *fault)
{
    if (!holds)
        fail_trial(fault);
}

/* As the server would, with nobody writing. */
static hotshelf_status read_in_place(const struct recording *recording, enum stage stage,
                                     const struct request *request, struct answer *answer)
{
    struct view view = view_of_writer(&recording->stages[stage], VIEW_LATEST);
    static struct heap unchanging; /* for the counts of changes that lookups note */
    view.heap = &unchanging;
    struct reply reply = answer_begin(answer);
    return command_read(&view, request, recording->clock_ms, &reply, NULL);
}

static bool got_expected(const struct checker *checker)
{
    return bytes_equal(buffer_from(&checker->got.frame, 0),
                       buffer_from(&checker->expected.frame, 0));
}

static struct replayed try_once(struct checker *checker, const struct read *read,
                                const struct request *request, struct overtaking move)
{
    snprintf(trial, sizeof trial, "%s%s, from %s to %s at access %" PRId64, read->text,
             move.is_probed ? ", probed" : "", stage_names[move.from], stage_names[move.to],
             (int64_t)move.at);
    struct reply reply = answer_begin(&checker->got);
    struct replayed replayed = replay_read(request, move, &reply);
    bool laps = move.at != REPLAY_NEVER && move.to >= STAGE_REUSED;
    expect(laps || !replayed.lapped, "it is lapped, though its view is whole");
    expect(replayed.lapped || got_expected(checker),
           laps ? "it is wrong, and does not know that it was lapped"
                : "it is not as of its view's instant");
    checker->runs++;
    return replayed;
}

static void check_request(struct checker *checker, const struct read *read,
                          const struct request *request)
{
    const struct recording *recording = &checker->recording;
    snprintf(trial, sizeof trial, "%s", read->text);
    alarm(HUNG_AFTER_S);
    hotshelf_status status = read_in_place(recording, STAGE_VIEWED, request, &checker->expected);
    expect(status == read->status, hotshelf_status_word(status));
    bool changes = false;
    for (enum stage stage = STAGE_EDITED; stage <= STAGE_FREED; stage++) {
        read_in_place(recording, stage, request, &checker->got);
        changes |= !got_expected(checker);
    }
    expect(changes, "the writer does not change its reply, so it would pass whatever it read");
    read_in_place(recording, STAGE_MOVED, request, &checker->got);
    expect(got_expected(checker), "defragmentation changes its reply");

    for (size_t i = 0; i < COUNT_OF(moves) * (request->command->probe ? 2 : 1); i++) {
        struct overtaking move = moves[i % COUNT_OF(moves)];
        move.at = REPLAY_NEVER;
        move.is_probed = i >= COUNT_OF(moves);
        struct replayed alone = try_once(checker, read, request, move);
        expect(alone.fetches > 1, "it fetches nothing but the root");
        checker->fetches += i == 0 ? alone.fetches : 0;
        for (move.at = 0; move.at < alone.accesses; move.at++)
            try_once(checker, read, request, move);
    }
    checker->requests++;
}

/* Runs the command's requests. Those of COUPON.PAGE serve its other form too, by their opcode. */
static void check_command(struct checker *checker, const struct command *command)
{
    uint64_t before = checker->requests;
    for (const struct read *read = reads; read->text; read++) {
        struct line line;
        struct tenant tenant;
        recording_parse(&line, &tenant, &checker->table, read->text);
        if (line.request.command->opcode == command->opcode) {
            line.request.command = command;
            check_request(checker, read, &line.request);
        }
        line_free(&line);
    }
    snprintf(trial, sizeof trial, "%s", command->name);
    expect(checker->requests > before, "this read has no request in reads.c");
}

int main(void)
{
    signal(SIGABRT, name_trial);
    signal(SIGALRM, name_trial);
#ifndef __SANITIZE_ADDRESS__
    signal(SIGSEGV, name_trial);
#endif
    struct checker checker = {0};
    command_table_init(&checker.table);
    recording_make(&checker.recording, &checker.table);
    replay_open(&checker.recording, fail_trial);
    /* The recording is of a lone node, which has no arrivals. */
    for (size_t i = 0; i < checker.table.group_count; i++) {
        const struct command_group *group = checker.table.groups[i];
        for (size_t row = 0; row < group->count; row++)
            if (group->commands[row]->flags & COMMAND_READ &&
                group->commands[row] != &shard_arrivals)
                check_command(&checker, group->commands[row]);
    }
    check_command(&checker, &coupon_page_of_structs);
    printf("%" PRIu64 " requests, %" PRIu64 " fetches, %" PRIu64 " runs\n", checker.requests,
           checker.fetches, checker.runs);
    replay_close();
    recording_free(&checker.recording);
    answer_free(&checker.expected);
    answer_free(&checker.got);
    return 0;
}
