#include "engine/checkpoint/restore.h"

#include "engine/checkpoint/image.h"
#include "engine/checkpoint/loader.h"
#include "engine/checkpoint/repack.h"
#include "engine/core/writer.h"

#include <errno.h>
#include <unistd.h>

struct restoring {
    struct recovery_sink sink;
    const struct recovery *recovery;
    const struct state_options *options;
    uint64_t last_batch;
    struct restore_hooks *hooks;
    bool has_begun; /* the hooks have */
    int hook_error;
    struct failure hook_failure;
    struct loader loader;
    struct files *image_files; /* null once the image has been tried, or if it is not to be */
    struct restored *restored;
};

/* `header` is that of the next batch, or null after the last. */
static int call_hooks(struct restoring *restoring, const struct batch_header *header)
{
    struct restore_hooks *hooks = restoring->hooks;
    struct state *state = restoring->loader.state;
    struct failure *failure = &restoring->hook_failure;
    if (!hooks)
        return 0;
    int error = restoring->has_begun ? 0 : hooks->begin(hooks, state, restoring->recovery, failure);
    restoring->has_begun = true;
    if (!error)
        error = header ? hooks->before_batch(hooks, state, header, failure)
                       : hooks->end(hooks, state, restoring->recovery, failure);
    return restoring->hook_error = error;
}

/* Fails only if it has spoilt the state, and cannot make another. */
static int try_image(struct restoring *restoring)
{
    struct state *state = restoring->loader.state;
    struct restored *restored = restoring->restored;
    struct failure cause;
    int error = image_load(state, restoring->image_files, restoring->recovery, &cause);
    restoring->image_files = NULL;
    restored->used_image = !error;
    if (!error || error == -ENOENT)
        return 0;
    restored->image_failure = cause;
    state_destroy(state);
    return state_create(state, restoring->options, &cause);
}

/* Beside its image the checkpoint is still read, or damage to it would show only when too late. */
static int load(struct recovery_sink *sink, struct bytes records)
{
    struct restoring *restoring = OWNER_OF(sink, struct restoring, sink);
    struct loader *loader = &restoring->loader;
    int error = restoring->image_files ? try_image(restoring) : 0;
    if (error || (restoring->restored && restoring->restored->used_image))
        return error;
    loader->names_left = MIN(loader->names_left, restoring->recovery->checkpoint_size);
    return records.data ? loader_load(loader, records) : loader_finish(loader);
}

static int replay(struct recovery_sink *sink, const struct batch_header *header, struct bytes facts)
{
    struct restoring *restoring = OWNER_OF(sink, struct restoring, sink);
    struct state *state = restoring->loader.state;
    if (header->number > restoring->last_batch)
        return -ECANCELED;
    int error = call_hooks(restoring, header);
    if (error)
        return error;
    while ((error = state_replay(state, &facts)) == -ENOMEM && !heap_has_slack(&state->heap)) {
        error = repack(state, restoring->options);
        if (error || !heap_has_slack(&state->heap))
            return error ? error : -ENOMEM;
    }
    return error;
}

static int fill(struct state *state, const struct state_options *options, struct files *files,
                struct restore_hooks *hooks, struct restored *restored, struct failure *failure)
{
    struct restoring restoring = {{load, replay},
                                  &restored->recovery,
                                  options,
                                  UINT64_MAX,
                                  hooks,
                                  .image_files = options->uses_image ? files : NULL,
                                  .restored = restored};
    loader_init(&restoring.loader, state);
    int error = recovery_run(&restored->recovery, files, &restoring.sink, failure);
    if (!error)
        error = call_hooks(&restoring, NULL);
    if (restoring.hook_error)
        *failure = restoring.hook_failure;
    if (!error)
        writer_count_promise(state);
    /* Without repacking, it could refuse writes that the last server still had memory for. */
    if (!error && restored->recovery.facts_size > 0 && heap_reserve(&state->heap, HEAP_GROW) &&
        (error = repack(state, options)))
        fail_errno(failure, error, "cannot repack the data");
    if (!error)
        writer_count_promise(state); /* again, as repacking makes a new heap */
    restored->whole_domains = MAX(restoring.loader.domain, 1) - 1;
    restored->whole_size = restoring.loader.whole_size;
    if (error)
        state_destroy(state);
    return error;
}

/* Finds out how much memory the data needs, by loading it into up to half of the machine's. */
static void say_what_is_needed(const struct state_options *options, struct files *files,
                               struct restore_hooks *hooks, struct failure *failure)
{
    struct state_options ample = *options;
    ample.is_to_be_kept = false;
    size_t machine = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    ample.memory_bytes = MIN(machine / 2, SHM_SIZE_MAX);
    struct state state;
    struct failure cause;
    if (ample.memory_bytes <= options->memory_bytes || state_create(&state, &ample, &cause))
        return;
    int error = fill(&state, &ample, files, hooks, &(struct restored){0}, &cause);
    size_t needed = error ? ample.memory_bytes : heap_size_needed(&state.heap);
    if (!error)
        state_destroy(&state);
    if (error && error != -ENOMEM)
        *failure = cause;
    else if (needed > options->memory_bytes)
        fail(failure, -ENOMEM, "the data does not fit in %zuM; it needs %s--memory %zuM",
             options->memory_bytes / MIB, error ? "more than " : "", needed / MIB);
}

int restore(struct state *state, const struct state_options *options, struct files *files,
            struct restore_hooks *hooks, struct restored *restored, struct failure *failure)
{
    *restored = (struct restored){0};
    int error = state_create(state, options, failure);
    if (!error && (error = fill(state, options, files, hooks, restored, failure)) == -ENOMEM)
        say_what_is_needed(options, files, hooks, failure);
    return error;
}

int restore_live(struct state *state, const struct state_options *options, struct files *files,
                 uint64_t last_batch, struct recovery *recovery, struct failure *failure)
{
    int error = state_create(state, options, failure);
    if (error)
        return error;
    struct restoring restoring = {{load, replay, .live = true}, recovery, options, last_batch};
    loader_init(&restoring.loader, state);
    error = recovery_run(recovery, files, &restoring.sink, failure);
    if (error == -ECANCELED)
        return 0;
    if (!error && recovery->end.last.number == 0)
        error = fail(failure, -ENOENT, "there is no log here");
    if (!error && last_batch != UINT64_MAX && recovery->end.last.number < last_batch)
        error = fail(failure, -EBADMSG, "the log ends before what its server has shown");
    if (error)
        state_destroy(state);
    return error;
}

int restore_to_image(const struct state_options *options, struct files *files,
                     struct failure *failure)
{
    struct state state;
    struct recovery recovery;
    int error = restore_live(&state, options, files, 0, &recovery, failure);
    if (error)
        return error;
    error = recovery.checkpoint_size > 0 ? image_write(&state, files, &recovery, failure)
                                         : fail(failure, -ENOENT, "there is no checkpoint");
    state_destroy(&state);
    return error;
}
