#include "engine/status.h"
#include "net/cli/cli.h"

#include <errno.h>
#include <glib.h>
#include <stdlib.h>

static void print_or_exit(const hotshelf_value *value)
{
    if (!cli_print_json(value))
        exit(cli_error(CLI_UNUSABLE, "cannot write the reply: %s", strerror(errno)));
}

static void print_error(const char *word, const char *message)
{
    char *text = g_strconcat(word, " ", message, NULL);
    print_or_exit(&(hotshelf_value){HOTSHELF_ERROR, {.bytes = hotshelf_str(text)}});
    g_free(text);
}

static int run_words(hotshelf *handle, int count, char **words)
{
    hotshelf_value *args = g_new(hotshelf_value, (gsize)count);
    for (int i = 1; i < count; i++)
        args[i - 1] = hotshelf_arg(hotshelf_str(words[i]));
    const hotshelf_value *reply;
    int result = hotshelf_call(handle, words[0], args, (size_t)count - 1, &reply);
    g_free(args);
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
        return CLI_FAILED;
    }
    while (size > 0 && (line[size - 1] == '\n' || line[size - 1] == '\r'))
        line[--size] = 0;
    line += g_str_has_prefix(line, "\xef\xbb\xbf") ? 3 : 0; /* a byte order mark */
    line += strspn(line, " \t");
    if (*line == 0 || *line == '#')
        return CLI_OK;
    int count;
    char **words;
    if (!g_shell_parse_argv(line, &count, &words, NULL)) {
        print_error("INVALID", "the line ends inside quotes, or after a backslash");
        return CLI_FAILED;
    }
    int status = run_words(handle, count, words);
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
    static const struct option flags[] = {CLI_TARGET_FLAGS, {0}};
    struct cli_target target = {0};
    for (int flag; (flag = cli_next_option(&cli_call, argc, argv, flags)) >= 0;)
        cli_target_option(&target, flag);
    hotshelf *handle = cli_target_open(&target);
    int status =
        optind < argc ? run_words(handle, argc - optind, argv + optind) : run_input(handle);
    hotshelf_close(handle);
    return status;
}

const struct subcommand cli_call = {
    "call",
    "Runs a command, or one from each line of standard input, and prints replies as JSON.",
    "hotshelf call [OPTION]... [COMMAND [ARG]...]\n" CLI_TARGET_USAGE
    "Exits 1 if a command was refused, and 2 if the server could not be reached.\n",
    call,
};
