#include "net/cli/event_sink.h"

#include "net/toolkit/errors.h"
#include "net/toolkit/json.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define OUTPUT_PATH "/proc/self/fd/1"

static bool write_all(int fd, const char *text, size_t size)
{
    while (size > 0) {
        ssize_t written = write(fd, text, size);
        if (written < 0 && errno != EINTR)
            return false;
        text += MAX(written, 0);
        size -= (size_t)MAX(written, 0);
    }
    return true;
}

/* A deleted file does not count, since nobody could read the events from it. */
static bool output_is_named_file(struct stat *status)
{
    return fstat(STDOUT_FILENO, status) == 0 && S_ISREG(status->st_mode) && status->st_nlink > 0;
}

char *event_sink_output_path(void)
{
    return output_is_named_file(&(struct stat){0}) ? g_file_read_link(OUTPUT_PATH, NULL) : NULL;
}

/* A full disk or a crash can cut the last line short. The next event must not join it. */
static bool output_ends_inside_a_line(off_t size)
{
    int fd = open(OUTPUT_PATH, O_RDONLY | O_CLOEXEC);
    char last = 0;
    bool is_whole = size == 0 || (pread(fd, &last, 1, size - 1) == 1 && last == '\n');
    if (fd >= 0)
        close(fd);
    return !is_whole;
}

int event_sink_prepare(const struct event_sink *sink)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); /* if the parent ignored it, the command's status would be lost */
    if (sink->command || !sink->must_confirm)
        return CLI_OK;
    struct stat status;
    if (!output_is_named_file(&status))
        return cli_error(CLI_UNUSABLE,
                         "--as acknowledges events, but a pipe or a terminal cannot show that they "
                         "were handled. Give --exec COMMAND, or append the output to a file, or "
                         "give --peek to acknowledge nothing");
    if (output_ends_inside_a_line(status.st_size) && !write_all(STDOUT_FILENO, "\n", 1))
        return cli_error(CLI_UNUSABLE, "cannot write an event: %s", strerror(errno));
    g_autofree char *path = event_sink_output_path();
    g_autofree char *above = path ? g_path_get_dirname(path) : NULL;
    int fd = above ? open(above, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    /* The file may be new, so sync its directory, or failing that its whole file system. */
    int error = (fd >= 0 ? fsync(fd) : syncfs(STDOUT_FILENO)) < 0 ? errno : 0;
    if (fd >= 0)
        close(fd);
    return error ? cli_error(CLI_UNUSABLE, "cannot sync the output: %s", strerror(error)) : CLI_OK;
}

static int print(const GString *lines, bool must_confirm)
{
    if (!write_all(STDOUT_FILENO, lines->str, lines->len))
        return cli_error(CLI_UNUSABLE, "cannot write an event: %s", strerror(errno));
    if (must_confirm && fdatasync(STDOUT_FILENO) < 0)
        return cli_error(CLI_UNUSABLE, "cannot sync the output: %s", strerror(errno));
    if (must_confirm && !output_is_named_file(&(struct stat){0}))
        return cli_error(CLI_UNUSABLE, "the output's file has been deleted");
    return CLI_OK;
}

static void restore_signals(void *unused)
{
    (void)unused;
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
}

static int run_on(const char *command, int input)
{
    const char *const words[] = {"/bin/sh", "-c", command, NULL};
    g_autoptr(GError) error = NULL;
    GPid child;
    if (!g_spawn_async_with_fds(NULL, (char **)words, NULL, G_SPAWN_DO_NOT_REAP_CHILD,
                                restore_signals, NULL, &child, input, -1, -1, &error))
        return cli_error(CLI_UNUSABLE, "cannot run the command: %s", error->message);
    int status;
    while (waitpid(child, &status, 0) < 0)
        if (errno != EINTR)
            return cli_error(CLI_UNUSABLE, "cannot wait for the command: %s", strerror(errno));
    if (status == 0)
        return CLI_OK;
    return cli_error(CLI_UNUSABLE, "the command %s %d, so its batch is not acknowledged",
                     WIFEXITED(status) ? "exited with status" : "was killed by signal",
                     WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
}

/*
 * The whole batch is written before the command starts. With a pipe, the command could not tell the
 * end of the batch from the death of this process.
 */
static int run(const char *command, const GString *lines)
{
    int input = memfd_create("hotshelf-events", MFD_CLOEXEC);
    int status =
        input >= 0 && write_all(input, lines->str, lines->len) && lseek(input, 0, SEEK_SET) == 0
            ? run_on(command, input)
            : cli_error(CLI_UNUSABLE, "cannot make the command's input: %s", strerror(errno));
    if (input >= 0)
        close(input);
    return status;
}

int event_sink_deliver(const struct event_sink *sink, hotshelf_items events)
{
    g_autoptr(GString) lines = g_string_new("");
    for (size_t i = 0; i < events.count; i++) {
        json_object *object = json_of_value(&events.items[i]);
        const char *line = object ? json_line(object) : NULL;
        if (line)
            g_string_append_c(g_string_append(lines, line), '\n');
        json_object_put(object);
        if (!line)
            return cli_error(CLI_UNUSABLE, "there is no memory for an event");
    }
    return sink->command ? run(sink->command, lines) : print(lines, sink->must_confirm);
}
