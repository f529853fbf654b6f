#include "engine/engine.h"
#include "engine/store/directory.h"
#include "net/cli/cli.h"

#include <inttypes.h>

#define CHECK_EVENTS_KEPT 1000 /* they are made from the facts, so more would prove no more */

static int check_files(const char *dir, struct files *files, size_t memory_bytes)
{
    struct engine engine;
    struct recovery recovery;
    struct failure failure;
    struct engine_options options = {.state = {memory_bytes, CHECK_EVENTS_KEPT}, .read_only = true};
    if (engine_open(&engine, &options, files, &recovery, &failure))
        return cli_error(CLI_FAILED, "%s: %s", dir, failure.text);
    const char *fault =
        recovery.last_file_number == 0 ? "there is no log here" : state_check(&engine.writer.state);
    if (!fault)
        printf("%s is sound: %" PRIu64 " batches, %" PRIu64 " bytes in memory%s\n", dir,
               recovery.last.number, heap_used_bytes(&engine.writer.state.heap),
               recovery.torn ? "; the next start drops an unfinished write" : "");
    engine_close(&engine);
    return fault ? cli_error(CLI_FAILED, "%s: %s", dir, fault) : CLI_OK;
}

static int check(int argc, char **argv)
{
    static const struct option flags[] = {
        {"dir", required_argument, NULL, 'd'}, {"memory", required_argument, NULL, 'm'}, {0}};
    const char *dir = CLI_DEFAULT_DIR;
    size_t memory_bytes = SHM_SIZE_MAX;
    for (int flag; (flag = cli_next_option(&cli_check, argc, argv, flags)) >= 0;) {
        if (flag == 'd')
            dir = optarg;
        else
            memory_bytes = cli_memory();
    }
    cli_expect_end(argc, argv);

    struct directory directory;
    struct failure failure;
    if (directory_open(&directory, dir, false, &failure))
        return cli_error(CLI_FAILED, "%s", failure.text);
    int status = check_files(dir, &directory.files, memory_bytes);
    directory_close(&directory);
    return status;
}

const struct subcommand cli_check = {
    "check",
    "Verifies a stopped server's files and invariants, and exits 0 only if they hold.",
    "hotshelf check [OPTION]...\n"
    "  --dir DIR      the data directory (" CLI_DEFAULT_DIR ")\n"
    "  --memory SIZE  the most memory to load the data into (32G)\n",
    check,
};
