#include "net/cli/terminal/shell.h"

#include "net/cli/terminal/command_help.h"
#include "net/cli/terminal/completion.h"
#include "net/cli/terminal/reply_printer.h"
#include "net/node/connection_table.h"
#include "net/toolkit/errors.h"
#include "net/toolkit/words.h"

#include <errno.h>
#include <histedit.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define HISTORY_LINES 1000

struct shell {
    hotshelf *handle;
    EditLine *editor;
    History *history;
    char *history_path;
    struct command_table table;
};

static struct shell *shell_of(EditLine *editor)
{
    void *shell;
    el_get(editor, EL_CLIENTDATA, &shell);
    return shell;
}

static const char *prompt(EditLine *editor)
{
    return shell_of(editor)->handle->in_transaction ? "hotshelf (MULTI)> " : "hotshelf> ";
}

/* Their longest common prefix, ignoring case and cut at a whole UTF-8 character. */
static char *common_start(const GPtrArray *words)
{
    const char *first = words->pdata[0];
    size_t size = strlen(first);
    for (guint i = 1; i < words->len; i++)
        while (g_ascii_strncasecmp(first, words->pdata[i], size) != 0)
            size--;
    const char *end;
    g_utf8_validate_len(first, size, &end);
    return g_strndup(first, (size_t)(end - first));
}

static unsigned char complete(EditLine *editor, int key)
{
    (void)key;
    const LineInfo *line = el_line(editor);
    const char *start = line->cursor;
    while (start > line->buffer && start[-1] != ' ')
        start--;
    g_autofree char *head = g_strndup(line->buffer, (size_t)(start - line->buffer));
    g_autofree char *partial = g_strndup(start, (size_t)(line->cursor - start));
    g_auto(GStrv) before = NULL;
    if (*g_strstrip(head) && !g_shell_parse_argv(head, NULL, &before, NULL))
        return CC_ERROR;
    g_autoptr(GPtrArray) found = completion_find(&shell_of(editor)->table, shell_of(editor)->handle,
                                                 before ? before : (char *[]){NULL}, partial);
    if (found->len == 0)
        return CC_ERROR;
    g_autofree char *common = common_start(found);
    if (found->len > 1 && strlen(common) <= strlen(partial)) {
        for (guint i = 0; i < found->len; i++)
            printf("%s%s", i > 0 ? "  " : "\n", (const char *)found->pdata[i]);
        putchar('\n');
        return CC_REDISPLAY;
    }
    el_deletestr(editor, (int)g_utf8_strlen(partial, -1));
    el_insertstr(editor, common);
    if (found->len == 1)
        el_insertstr(editor, " ");
    return CC_REFRESH;
}

static const char *const *headings_of(const char *command)
{
    static const char *const rows[] = {"rank", "member", "score", NULL};
    static const char *const pairs[] = {"member", "score", NULL};
    return g_ascii_strncasecmp(command, "BOARD.", 6) == 0 ? rows
           : g_ascii_toupper(command[0]) == 'Z'           ? pairs
                                                          : NULL;
}

static void run_command(hotshelf *handle, char **words)
{
    struct bytes name = bytes_of(words[0]);
    const hotshelf_value *reply;
    if (words_call(handle, (const char *const *)words, &reply) < 0)
        printf("UNAVAILABLE %s\n", hotshelf_message(handle));
    else if (reply->type == HOTSHELF_BYTES && (is_word(name, "INFO") || is_word(name, "CLIENT")))
        reply_printer_print_lines(reply->bytes);
    else
        reply_printer_print(reply, headings_of(words[0]));
}

/* Adds a line to the history, unless it has a token in it or begins with a space. */
static void remember(struct shell *shell, const char *line)
{
    static const char secret[] = "^\\W*(AUTH|HELLO\\b.*AUTH)\\b|hs_[\\w-]{20}";
    if (line[0] == ' ' || g_regex_match_simple(secret, line, G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return;
    HistEvent event;
    history(shell->history, &event, H_ENTER, line);
    history(shell->history, &event, H_SAVE, shell->history_path);
}

void shell_spoil_transaction(hotshelf *handle)
{
    if (handle->in_transaction)
        hotshelf_call(handle, "(unreadable)", NULL, 0, NULL); /* any unknown command aborts it */
}

static void print_help(const struct command_table *table, const char *topic)
{
    if (command_help_print(table, topic))
        return;
    const struct command *nearest = command_table_nearest(table, bytes_of(topic));
    printf("There is no command or group %s.", QUOTE(bytes_of(topic)));
    if (nearest)
        printf(" Did you mean %s?", nearest->name);
    putchar('\n');
}

/* False when the user leaves. */
static bool run_line(struct shell *shell, const char *typed)
{
    g_autofree char *line = g_strchomp(g_strdup(typed));
    const char *first = line + strspn(line, " \t");
    if (*first == 0 || *first == '#')
        return true;
    remember(shell, line);
    g_auto(GStrv) words = NULL;
    if (!g_shell_parse_argv(line, NULL, &words, NULL)) {
        puts("INVALID the line ends inside quotes, or after a backslash");
        shell_spoil_transaction(shell->handle);
        return true;
    }
    struct bytes name = bytes_of(words[0]);
    if (is_word(name, "exit") || is_word(name, "quit"))
        return false;
    if (is_word(name, "help") || is_word(name, "?"))
        print_help(&shell->table, words[1]);
    else
        run_command(shell->handle, words);
    return true;
}

static void set_up(struct shell *shell)
{
    g_autofree char *home = g_build_filename(g_get_user_state_dir(), "hotshelf", NULL);
    g_mkdir_with_parents(home, 0700);
    shell->history_path = g_build_filename(home, "history", NULL);
    HistEvent event;
    history(shell->history, &event, H_SETSIZE, HISTORY_LINES);
    history(shell->history, &event, H_SETUNIQUE, 1);
    history(shell->history, &event, H_LOAD, shell->history_path);

    EditLine *editor = shell->editor;
    el_set(editor, EL_CLIENTDATA, shell);
    el_set(editor, EL_PROMPT, prompt);
    el_set(editor, EL_EDITOR, "emacs");
    el_set(editor, EL_SIGNAL, 1);
    el_set(editor, EL_HIST, history, shell->history);
    /* The narrow call would leak its wide copies of both texts. */
    el_wset(editor, EL_ADDFN, L"complete", L"Complete a word", complete);
    el_set(editor, EL_BIND, "^I", "complete", NULL);
    el_set(editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_source(editor, NULL);
}

static void on_interrupt(int signal_number)
{
    (void)signal_number;
}

/* Ctrl-C drops the line that is being typed. During a command, it ends the process. */
static const char *read_line(struct shell *shell)
{
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt}, NULL);
    int size;
    const char *line = el_gets(shell->editor, &size);
    bool interrupted = !line && size < 0 && errno == EINTR;
    signal(SIGINT, SIG_DFL);
    if (!line)
        putchar('\n');
    return interrupted ? "" : line;
}

int shell_run(hotshelf *handle)
{
    /* Replies are shown as UTF-8. In a plain locale, libedit would drop such input. */
    if (!setlocale(LC_CTYPE, "") || MB_CUR_MAX == 1)
        setlocale(LC_CTYPE, "C.UTF-8");
    struct shell shell = {handle, el_init("hotshelf", stdin, stdout, stderr), history_init()};
    connection_table_init(&shell.table);
    if (!shell.editor || !shell.history)
        return cli_error(CLI_UNUSABLE, "cannot set up the terminal");
    set_up(&shell);
    puts("Type help for the commands. Tab completes, and Ctrl-D leaves.");
    for (const char *line; (line = read_line(&shell)) && run_line(&shell, line);)
        fflush(stdout);
    el_end(shell.editor);
    history_end(shell.history);
    g_free(shell.history_path);
    return CLI_OK;
}
