/*
 * A checkpoint. By its first byte, an input is either records, which are given the right checksums,
 * or damage to a sound file, which must be refused if it has changed any byte.
 */
#include "engine/wal/checkpoint_file.h"
#include "fuzz/stored.h"

static void try_damage(struct stored *stored, struct bytes input)
{
    const struct bytes frames[] = {BYTES("\x10\x01\x03"), BYTES("\x10\x01\x05")};
    stored_begin_file(stored);
    stored_add_batch(stored, BYTES(""));
    stored_add_checkpoint(stored, frames, COUNT_OF(frames));
    stored->disk.files.remove(&stored->disk.files, "log-00000001");

    struct buffer *file = disk_contents(&stored->disk, CHECKPOINT_NAME, false);
    struct bytes before = {fuzz_copy(buffer_from(file, 0)), file->size};
    stored_damage(stored, (const char *[]){CHECKPOINT_NAME}, 1, input);
    file = disk_contents(&stored->disk, CHECKPOINT_NAME, false);
    struct state state;
    bool loaded = stored_restore(stored, &state, &(struct restored){0});
    INVARIANT(loaded == (file && bytes_equal(before, buffer_from(file, 0))));
    if (loaded) {
        INVARIANT(state.root->time_ms == 2);
        state_destroy(&state);
    }
    free((void *)before.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = {(const char *)data, size};
    struct stored stored;
    stored_init(&stored);
    if (fuzz_take(&input, 1) == 1) {
        try_damage(&stored, input);
    } else {
        stored_add_checkpoint(&stored, &input, 1);
        stored_try(&stored);
    }
    stored_destroy(&stored);
    return 0;
}
