#include "engine/runtime/offline.h"
#include "engine/wal/directory.h"
#include "net/cli/backup.h"
#include "net/cli/cli.h"
#include "shm/segment/layout.h"

#include <errno.h>
#include <inttypes.h>

#define CHECK_EVENTS_KEPT 1000 /* all are checked as they load, so few need to be kept */

struct directory_check {
    const char *dir, *salvage_dir;
    struct state_options options;
    bool digests, has_damaged_events;
    struct directory directory;
    struct restored restored;
};

/* Returns 0 or a negative errno, which is -EDOM if the files are whole but an invariant is not. */
static int verify(struct directory_check *check, struct files *files, const char *dir)
{
    struct offline *data;
    struct failure failure;
    const struct recovery *recovery = &check->restored.recovery;
    int error = offline_load(&data, &check->options, files, &check->restored, &failure);
    if (error)
        return cli_error(error, "%s: %s", dir, failure.text);
    if ((error = offline_check_events(data, &failure))) {
        check->has_damaged_events = true;
        offline_free(data);
        return cli_error(error, "%s: %s", dir, failure.text);
    }
    const char *fault =
        recovery->last_file_number == 0 ? "there is no log here" : offline_check(data);
    uint64_t digest = 0;
    if (!fault && check->digests && offline_digest(data, &digest))
        fault = "the digest cannot be made";
    if (!fault)
        printf("%s is sound: %" PRIu64 " batches, %" PRIu64 " bytes in memory%s\n", dir,
               recovery->end.last.number, offline_used_bytes(data),
               recovery->torn ? "; the next start drops an unfinished write" : "");
    if (!fault && check->digests)
        printf("digest %016" PRIx64 "\n", digest);
    offline_free(data);
    return fault ? cli_error(-EDOM, "%s: %s", dir, fault) : 0;
}

static void report_loss(const struct directory_check *check, uint64_t last_batch)
{
    printf("%s has the data as of batch %" PRIu64 ", and nothing later", check->salvage_dir,
           last_batch);
    const struct restored *restored = &check->restored;
    for (size_t i = restored->whole_domains;
         restored->recovery.in_checkpoint && offline_domain_name(i); i++)
        printf("%s %s", i == restored->whole_domains ? "; all is lost of:" : ",",
               offline_domain_name(i));
    if (check->has_damaged_events)
        printf("; the events in the damaged file, and those before them, are lost");
    putchar('\n');
}

/*
 * Copies the data that precedes the damage. That is a consistent state: of all domains if the
 * damage is in the log, or of the first few if it is in the checkpoint.
 */
static int salvage(struct directory_check *check)
{
    const struct restored *restored = &check->restored;
    const struct recovery *recovery = &restored->recovery;
    struct copy_limit limit = {recovery->in_checkpoint ? restored->whole_size : UINT64_MAX,
                               recovery->end.last.number, .drops_damaged_events = true};
    if (limit.last_batch == 0 || (recovery->in_checkpoint && restored->whole_domains <= 1))
        return cli_error(CLI_FAILED, "nothing comes before that, so nothing can be salvaged");
    uint64_t last_batch;
    if (backup_write(&check->directory.files, check->dir, check->salvage_dir, limit, &last_batch))
        return CLI_FAILED;
    report_loss(check, last_batch);
    struct directory copy;
    struct failure failure;
    if (directory_open(&copy, check->salvage_dir, DIRECTORY_LOCKED, &failure))
        return cli_error(CLI_FAILED, "%s", failure.text);
    int error = verify(check, &copy.files, check->salvage_dir);
    directory_close(&copy);
    return error ? CLI_FAILED : CLI_OK;
}

static int check(int argc, char **argv)
{
    static const struct option flags[] = {{"dir", required_argument, NULL, 'd'},
                                          {"memory", required_argument, NULL, 'm'},
                                          {"salvage", required_argument, NULL, 's'},
                                          {"digest", no_argument, NULL, 'g'},
                                          {0}};
    struct directory_check check = {CLI_DEFAULT_DIR, .options = {SHM_SIZE_MAX, CHECK_EVENTS_KEPT}};
    for (int flag; (flag = cli_next_option(&cli_check, argc, argv, flags)) >= 0;) {
        if (flag == 'm')
            check.options.memory_bytes = cli_memory();
        else if (flag == 'g')
            check.digests = true;
        else
            *(flag == 'd' ? &check.dir : &check.salvage_dir) = optarg;
    }
    cli_expect_end(argc, argv);
    if (check.salvage_dir && backup_check_target(check.salvage_dir))
        return CLI_FAILED;

    struct failure failure;
    if (directory_open(&check.directory, check.dir, DIRECTORY_LOCKED, &failure))
        return cli_error(CLI_FAILED, "%s", failure.text);
    int error = verify(&check, &check.directory.files, check.dir);
    int status = error ? CLI_FAILED : CLI_OK;
    if (check.salvage_dir && (error == 0 || error == -EBADMSG || error == -EIO))
        status = salvage(&check);
    directory_close(&check.directory);
    return status;
}

const struct subcommand cli_check = {
    "check",
    "Verifies a stopped server's files and invariants, and exits 0 only if they hold.",
    "hotshelf check [OPTION]...\n"
    "  --dir DIR      the data directory (" CLI_DEFAULT_DIR ")\n"
    "  --memory SIZE  the most memory to load the data into (32G)\n"
    "  --digest       also print a hash of the data, the same on all nodes at the same batch\n"
    "  --salvage NEW  copy what comes before any damage to a new directory, and check that\n",
    check,
};
