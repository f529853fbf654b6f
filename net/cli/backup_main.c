#include "engine/wal/directory.h"
#include "net/cli/backup.h"
#include "net/cli/cli.h"

#include <inttypes.h>

static int backup(int argc, char **argv)
{
    static const struct option flags[] = {
        {"dir", required_argument, NULL, 'd'}, {"to", required_argument, NULL, 't'}, {0}};
    const char *dir = CLI_DEFAULT_DIR;
    const char *to = NULL;
    for (int flag; (flag = cli_next_option(&cli_backup, argc, argv, flags)) >= 0;)
        *(flag == 'd' ? &dir : &to) = optarg;
    cli_expect_end(argc, argv);
    if (!to)
        return cli_error(CLI_UNUSABLE, "backup needs --to, the new directory");
    if (backup_check_target(to))
        return CLI_FAILED;

    cli_raise_descriptor_limit();
    struct directory directory;
    struct failure failure;
    if (directory_open(&directory, dir, DIRECTORY_SHARED, &failure))
        return cli_error(CLI_FAILED, "%s", failure.text);
    uint64_t last_batch;
    int error = backup_write(&directory.files, dir, to, COPY_ALL, &last_batch);
    directory_close(&directory);
    if (!error)
        printf("%s is a copy of %s as of batch %" PRIu64 "\n", to, dir, last_batch);
    return error ? CLI_FAILED : CLI_OK;
}

const struct subcommand cli_backup = {
    "backup",
    "Copies a data directory as of one instant, whether or not its server is running.",
    "hotshelf backup [--dir DIR] --to NEW\n"
    "  --dir DIR  the data directory (" CLI_DEFAULT_DIR ")\n"
    "  --to NEW   the copy, on which a server can be started; it must not exist, or be empty\n",
    backup,
};
