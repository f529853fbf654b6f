#include "engine/runtime/engine_image.h"

#include "engine/runtime/engine_private.h"

bool engine_wants_image(const struct engine *engine, uint64_t least_size)
{
    const struct checkpointer *checkpointer = &engine->checkpointer;
    return engine->phase == ENGINE_RUNNING && checkpointer->image == IMAGE_NONE &&
           !checkpointer->has_tried_image && checkpointer->size >= MAX(least_size, 1) &&
           checkpointer->stage == CHECKPOINT_IDLE && !checkpointer->wanted;
}

void engine_begin_image(struct engine *engine)
{
    INVARIANT(engine_wants_image(engine, 0));
    engine->checkpointer.image = IMAGE_BUILDING;
    engine->checkpointer.has_tried_image = true;
}

void engine_end_image(struct engine *engine, bool is_made)
{
    engine->checkpointer.image = is_made ? IMAGE_READY : IMAGE_REMOVING_DRAFT;
}

bool engine_image_is_unwanted(const struct engine *engine)
{
    return engine->checkpointer.image == IMAGE_UNWANTED;
}

bool engine_has_image(const struct engine *engine)
{
    return engine->checkpointer.image == IMAGE_READY;
}

const char *engine_image_failure(const struct engine *engine)
{
    return engine->image_failure.text[0] ? engine->image_failure.text : NULL;
}
