#include "net/cli/restart.h"

#include "engine/wal/directory.h"
#include "net/cli/cli.h"
#include "net/server/certificate.h"
#include "net/server/server.h"
#include "net/server/tenants.h"
#include "shm/segment/deputy.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define OWN_PROGRAM "/proc/self/exe"
#define TRIAL_VARIABLE "HOTSHELF_RESTART_TRIAL"       /* has the server's `fixed_flags` */
#define HANDOVER_VARIABLE "HOTSHELF_RESTART_HANDOVER" /* has a descriptor */
#define FLAGS_VARIABLE "HOTSHELF_RESTART_FLAGS"
#define FLAGS_FILE_MAX (64 * KIB)
#define TRIAL_MAX_SECONDS 30

static char *read_flags_file(const char *path)
{
    char *text = g_malloc0(FLAGS_FILE_MAX + 2);
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(text, 1, FLAGS_FILE_MAX + 1, file) : 0;
    const char *fault = !file || ferror(file)   ? strerror(errno)
                        : size > FLAGS_FILE_MAX ? "it is over 64 KiB"
                        : strlen(text) < size   ? "it is not text"
                                                : NULL;
    if (file)
        fclose(file);
    if (!fault)
        return text;
    cli_error(CLI_UNUSABLE, "cannot read --flags-file %s: %s", path, fault);
    g_free(text);
    return NULL;
}

char *restart_read_flags(const char *path)
{
    const char *given = getenv(FLAGS_VARIABLE);
    return given ? g_strdup(given) : read_flags_file(path);
}

/* The caller frees both. */
static void prepare_to_run(const struct restart *restart, const char *flags, const char *variable,
                           const char *value, char ***words, char ***environment)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, program_invocation_name);
    g_strv_builder_addv(builder, (const char **)restart->words);
    *words = g_strv_builder_end(builder);
    *environment = g_environ_setenv(g_get_environ(), variable, value, true);
    *environment = g_environ_setenv(*environment, FLAGS_VARIABLE, flags ? flags : "", true);
}

/* The trial */

bool restart_is_trial(void)
{
    return getenv(TRIAL_VARIABLE) != NULL;
}

static int compare_fixed_flags(const char *running, const char *wanted)
{
    g_auto(GStrv) before = g_strsplit(running, "\n", -1);
    g_auto(GStrv) after = g_strsplit(wanted, "\n", -1);
    for (size_t i = 0; before[i] && after[i]; i++)
        if (strcmp(before[i], after[i]) != 0)
            return cli_error(CLI_UNUSABLE,
                             "a restart cannot change %s to %s; stop the server and start it",
                             before[i], after[i]);
    return CLI_OK;
}

int restart_try(const struct restart *restart, const struct server_options *options)
{
    alarm(TRIAL_MAX_SECONDS);
    const char *running = getenv(TRIAL_VARIABLE);
    int status = compare_fixed_flags(running ? running : "", restart->fixed_flags);
    if (status)
        return status;
    struct failure failure;
    struct tenants tenants = {0};
    struct loop *loop = NULL;
    struct certificate certificate = {0};
    if ((options->tenants && tenants_load(&tenants, options->tenants, &failure)) ||
        certificate_open(&certificate, options, &failure) ||
        loop_create(&loop, options->loop, &failure))
        status = cli_error(CLI_FAILED, "%s", failure.text);
    if (loop)
        loop_destroy(loop);
    certificate_close(&certificate);
    tenants_free(&tenants);
    return status;
}

/* Whoever has installed another would expect a restart to run that. */
static bool is_program_replaced(void)
{
    g_autofree char *path = g_file_read_link(OWN_PROGRAM, NULL);
    return path && g_str_has_suffix(path, " (deleted)");
}

/* Returns null, or why it cannot. */
static const char *start_trial(struct restart *restart)
{
    if (is_program_replaced())
        return "the program has been replaced; stop the server, and start the new one";
    g_clear_pointer(&restart->flags_tried, g_free);
    if (restart->flags_path && !(restart->flags_tried = read_flags_file(restart->flags_path)))
        return "the server would not start again";
    g_auto(GStrv) words = NULL;
    g_auto(GStrv) environment = NULL;
    prepare_to_run(restart, restart->flags_tried, TRIAL_VARIABLE, restart->fixed_flags, &words,
                   &environment);
    int error = posix_spawn(&restart->trial, OWN_PROGRAM, NULL, NULL, words, environment);
    if (error)
        restart->trial = 0;
    return error ? strerror(error) : NULL;
}

static const char *end_trial(struct restart *restart)
{
    int status = -1;
    if (!restart->trial || waitpid(restart->trial, &status, WNOHANG) == 0)
        return NULL;
    restart->trial = 0;
    if (status != 0)
        return "the server would not start again";
    g_free(restart->flags_passed);
    restart->flags_passed = g_steal_pointer(&restart->flags_tried);
    server_request_restart(restart->server);
    return NULL;
}

static void end_deputy(struct restart *restart)
{
    if (restart->deputy && waitpid(restart->deputy, NULL, WNOHANG) != 0)
        restart->deputy = 0;
}

static bool on_signal(void *context)
{
    struct restart *restart = context;
    for (struct signalfd_siginfo signal; read(restart->signal_fd, &signal, sizeof signal) > 0;) {
        end_deputy(restart);
        const char *refusal = signal.ssi_signo == SIGUSR2 && !restart->trial ? start_trial(restart)
                                                                             : end_trial(restart);
        if (refusal)
            server_notice(restart->server, "the restart is called off, as %s", refusal);
    }
    return true;
}

void restart_watch(struct restart *restart, struct server *server, int signal_fd)
{
    restart->server = server;
    restart->signal_fd = signal_fd;
    loop_watch(server_loop(server), signal_fd, on_signal, restart);
}

/* The handover */

/* The process id shows that the variable is no leftover in somebody's environment. */
static void hand_over_deputy(struct deputy *deputy, struct handover *handover)
{
    pid_t pid = getpid();
    HANDOVER(handover, pid);
    handover_check(handover, pid == getpid() ? 0 : -ESRCH);
    HANDOVER(handover, deputy->pid);
    handover_fd(handover, &deputy->fd);
}

static int close_all_on_exec(void)
{
    return close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC) < 0 ? -errno : 0;
}

static void write_handover(struct server_node *node, struct deputy *deputy,
                           struct handover *handover)
{
    handover->error = close_all_on_exec(); /* not every library opens its descriptors so */
    if (!handover->error)
        handover->error = deputy_start(deputy, engine_segment(server_engine(node->server))->header,
                                       server_directory(node->server)->lock_fd);
    if (handover->error)
        return;
    hand_over_deputy(deputy, handover);
    node_hand_over(node, handover);
    if (fseek(handover->file, 0, SEEK_SET) < 0 || fcntl(fileno(handover->file), F_SETFD, 0) < 0)
        handover_check(handover, -errno);
}

/* The successor would not know of them. A trial that is cut short is left for it to make again. */
static void end_children(const struct restart *restart)
{
    if (restart->trial) {
        kill(restart->trial, SIGKILL);
        waitpid(restart->trial, NULL, 0);
        kill(getpid(), SIGUSR2);
    }
    if (restart->deputy)
        waitpid(restart->deputy, NULL, 0);
}

int restart_execute(struct restart *restart, struct server_node *node, struct failure *failure)
{
    end_children(restart);
    int fd = memfd_create("hotshelf-handover", MFD_CLOEXEC);
    struct handover handover = {fd < 0 ? NULL : fdopen(fd, "w")};
    if (!handover.file)
        return fail_errno(failure, -errno, "cannot restart");
    struct deputy deputy = {.fd = -1};
    write_handover(node, &deputy, &handover);
    g_autofree char *number = g_strdup_printf("%d", fd);
    g_auto(GStrv) words = NULL;
    g_auto(GStrv) environment = NULL;
    prepare_to_run(restart, restart->flags_passed, HANDOVER_VARIABLE, number, &words, &environment);
    if (!handover.error && execve(OWN_PROGRAM, words, environment) < 0)
        handover.error = -errno;
    deputy_dismiss(&deputy);
    fclose(handover.file);
    return fail_errno(failure, handover.error, "cannot restart");
}

int restart_open_node(struct restart *restart, struct server_node *node,
                      const struct node_options *options, struct failure *failure)
{
    const char *number = getenv(HANDOVER_VARIABLE);
    if (!number)
        return node_open(node, options, failure);
    prctl(PR_SET_NAME, program_invocation_short_name);
    struct handover handover = {fdopen((int)strtol(number, NULL, 10), "r"), .is_successor = true};
    struct deputy deputy = {.fd = -1};
    handover.error = close_all_on_exec(); /* the relay starts before the sessions are taken over */
    if (handover.file)
        hand_over_deputy(&deputy, &handover);
    int error = handover.file && !handover.error
                    ? node_take_over(node, options, &handover, failure)
                    : fail(failure, -EINVAL, HANDOVER_VARIABLE " is for the server's own use");
    if (handover.file)
        fclose(handover.file);
    if (!error && deputy.pid > 0)
        deputy_relieve(engine_segment(server_engine(node->server))->header);
    if (deputy.fd >= 0)
        close(deputy.fd);
    restart->deputy = deputy.pid;
    return error;
}

void restart_destroy(struct restart *restart)
{
    g_free(restart->fixed_flags);
    g_free(restart->flags_tried);
    g_free(restart->flags_passed);
}
