/*
 * A checkpoint's image. An input is damage to a sound one, anywhere in it. The start must then give
 * the checkpoint's data, and from the image only if no byte of that has changed.
 */
#include "engine/wal/checkpoint_file.h"
#include "fuzz/stored.h"

static const struct state_options options = {SHM_SIZE_MIN, 100, .uses_image = true};

/* Each edit cuts the file short or changes a few bytes, most often in the header. */
static void damage(struct buffer *file, struct bytes input)
{
    while (input.size > 0 && file->size > 0) {
        uint64_t kind = fuzz_take(&input, 1);
        size_t offset = fuzz_take(&input, kind % 2 ? 3 : 1) % file->size;
        if (kind == UINT8_MAX)
            file->size = offset;
        for (size_t end = MIN(offset + kind / 32, file->size); offset < end; offset++)
            file->data[offset] = (char)fuzz_take(&input, 1);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct stored stored;
    struct failure failure;
    stored_init(&stored);
    stored_add_checkpoint(&stored, &BYTES("\x10\x01\x05"), 1);
    INVARIANT(restore_to_image(&options, &stored.disk.files, &failure) == 0);

    struct buffer *file = disk_contents(&stored.disk, IMAGE_NAME, false);
    struct bytes before = {fuzz_copy(buffer_from(file, 0)), file->size};
    damage(file, (struct bytes){(const char *)data, size});
    bool is_sound = bytes_equal(before, buffer_from(file, 0));
    free((void *)before.data);

    struct state state;
    struct restored restored;
    INVARIANT(restore(&state, &options, &stored.disk.files, NULL, &restored, &failure) == 0);
    INVARIANT(restored.used_image == is_sound && !restored.image_failure.text[0] == is_sound);
    INVARIANT(state.root->time_ms == 2 && !state_check(&state));
    state_destroy(&state);
    stored_destroy(&stored);
    return 0;
}
