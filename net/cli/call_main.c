#include "engine/values/status.h"
#include "net/cli/cli.h"
#include "net/cli/terminal/shell.h"
#include "net/toolkit/json.h"
#include "net/toolkit/words.h"

#include <errno.h>
#include <glib.h>
#include <stdlib.h>
#include <unistd.h>

static void print_or_exit(const hotshelf_value *value)
{
    if (!json_print(value))
        exit(cli_error(CLI_UNUSABLE, "cannot write the reply: %s", strerror(errno)));
}

static void print_error(const char *word, const char *message)
{
    char *text = g_strconcat(word, " ", message, NULL);
    print_or_exit(&(hotshelf_value){HOTSHELF_ERROR, {.bytes = hotshelf_str(text)}});
    g_free(text);
}

static int run_words(hotshelf *handle, char **words)
{
    const hotshelf_value *reply;
    int result = words_call(handle, (const char *const *)words, &reply);
    if (result < 0) {
        print_error("UNAVAILABLE", hotshelf_message(handle));
        return CLI_UNUSABLE;
    }
    print_or_exit(reply);
    return result ? CLI_FAILED : CLI_OK;
}

static int run_line(hotshelf *handle, char *line, size_t size)
{
    if (strlen(line) < size) {
        print_error("INVALID", "the line has a zero byte; is the input UTF-16 rather than UTF-8?");
        shell_spoil_transaction(handle);
        return CLI_FAILED;
    }
    while (size > 0 && (line[size - 1] == '\n' || line[size - 1] == '\r'))
        line[--size] = 0;
    line += g_str_has_prefix(line, "\xef\xbb\xbf") ? 3 : 0; /* a byte order mark */
    line += strspn(line, " \t");
    if (*line == 0 || *line == '#')
        return CLI_OK;
    char **words;
    if (!g_shell_parse_argv(line, NULL, &words, NULL)) {
        print_error("INVALID", "the line ends inside quotes, or after a backslash");
        shell_spoil_transaction(handle);
        return CLI_FAILED;
    }
    int status = run_words(handle, words);
    g_strfreev(words);
    return status;
}

static int run_input(hotshelf *handle)
{
    int worst = CLI_OK;
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t size; (size = getline(&line, &capacity, stdin)) >= 0;) {
        int status = run_line(handle, line, (size_t)size);
        worst = MAX(worst, status);
    }
    free(line);
    return ferror(stdin) ? cli_error(CLI_UNUSABLE, "cannot read the input: %s", strerror(errno))
                         : worst;
}

static int call(int argc, char **argv)
{
    static const struct option flags[] = {{"json", no_argument, NULL, 'j'},
                                          {"shard", required_argument, NULL, 's'},
                                          CLI_TARGET_FLAGS,
                                          {0}};
    struct cli_target target = {0};
    const char *shard = NULL;
    bool at_terminal = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
    for (int flag; (flag = cli_next_option(&cli_call, argc, argv, flags)) >= 0;) {
        if (flag == 's')
            shard = optarg;
        else if (!cli_target_option(&target, flag))
            at_terminal = false;
    }
    hotshelf *handle = cli_target_route(&target, shard);
    int status = optind < argc ? run_words(handle, argv + optind)
                 : at_terminal ? shell_run(handle)
                               : run_input(handle);
    hotshelf_close(handle);
    return status;
}

const struct subcommand cli_call = {
    "call",
    "Runs a command, or each line of standard input. At a terminal it is a shell.",
    "hotshelf call [OPTION]... [COMMAND [ARG]...]\n" CLI_TARGET_USAGE
    "  --json          no shell, even at a terminal\n"
    "  --shard NAME    of a sharded cluster: send everything to that shard's leader\n"
    "On a sharded cluster, a command goes to the shard that has its keys, and totals are added "
    "up.\n"
    "One that is about a node, such as INFO, goes to --host and --port, or needs --shard.\n"
    "Outside the shell, each reply is one line of JSON. `hotshelf help` lists the commands.\n"
    "Exits 1 if a command was refused, and 2 if the server could not be reached.\n",
    call,
};
