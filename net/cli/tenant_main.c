#include "engine/command/rights.h"
#include "net/cli/cli.h"
#include "net/server/tenants.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <unistd.h>

static int append(const char *path, struct bytes line)
{
    int fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0640);
    if (fd < 0)
        return -errno;
    /* An editor may have left the last line without its end. */
    off_t size = lseek(fd, 0, SEEK_END);
    char last = '\n';
    bool written =
        size >= 0 && (size == 0 || pread(fd, &last, 1, size - 1) == 1) &&
        dprintf(fd, "%s%.*s\n", last == '\n' ? "" : "\n", (int)line.size, line.data) > 0 &&
        fsync(fd) == 0;
    int error = written ? 0 : -errno;
    close(fd);
    return error;
}

static int hand_out(const char *path, struct bytes line, const char *token)
{
    int error = path ? append(path, line) : 0;
    if (error)
        return cli_error(CLI_FAILED, "cannot add to %s: %s", path, strerror(-error));
    if (path)
        printf("%s\n", token);
    else
        printf("line:  %.*s\ntoken: %s\n", (int)line.size, line.data, token);
    return fflush(stdout) ? cli_error(CLI_UNUSABLE, "cannot write the token: %s", strerror(errno))
                          : CLI_OK;
}

static int tenant(int argc, char **argv)
{
    static const struct option flags[] = {{"append", required_argument, NULL, 'a'}, {0}};
    const char *path = NULL;
    const char *name = NULL;
    GString *rights = g_string_new("");
    while (optind < argc) {
        if (cli_next_option(&cli_tenant, argc, argv, flags) == 'a')
            path = optarg;
        else if (optind < argc && !name)
            name = argv[optind++];
        else if (optind < argc)
            g_string_append_printf(rights, " %s", argv[optind++]);
    }
    struct buffer line = {0};
    struct tenant_token token;
    struct failure failure;
    int status = tenants_make_line(name ? name : "", rights->str, &line, &token, &failure)
                     ? cli_error(CLI_UNUSABLE, "%s", failure.text)
                     : hand_out(path, buffer_from(&line, 0), token.text);
    buffer_free(&line);
    g_string_free(rights, TRUE);
    return status;
}

static void print_rights(void)
{
    puts("Each RIGHT, and what it allows:");
    const struct right *right;
    for (size_t i = 0; (right = rights_describe(i)); i++)
        printf("  %-13s  %s\n", right->word, right->help);
}

const struct subcommand cli_tenant = {
    "tenant",
    "Makes a new token, and its line for the file of `serve --tenants`.",
    "hotshelf tenant NAME RIGHT... [--append FILE]\n"
    "  --append FILE  add the line to that file, and print only the token\n"
    "The token is shown this once; the line holds only its hash.\n",
    tenant,
    print_rights,
};
