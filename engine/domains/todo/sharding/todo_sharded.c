#include "engine/domains/todo/sharding/todo_sharded.h"

#include "engine/domains/todo/model/todo_facts.h"
#include "engine/domains/todo/sharding/kind_news.h"
#include "engine/domains/todo/sharding/todo_move.h"

static const struct record_handler handlers[] = {
    {MESSAGE_NEWS, &kind_stated, kind_take_stated},
    {MESSAGE_NEWS, &kind_gone, kind_take_gone},
    {MESSAGE_REPORT, &kind_pause_reported, kind_take_pause},
    {MESSAGE_PAGE, &todos_erased, todo_take_erased},
    {MESSAGE_PAGE, &todo_arrived, todo_take_arrived},
    {MESSAGE_PAGE, &runs_arrived, todo_take_runs},
};

const struct sharded_form todo_sharded_form = {
    HANDLERS(handlers),
    .list = kinds_list,
    .put_news = kind_put_news,
    .put_report = kind_put_report,
    .drop_unlisted = kinds_drop_unlisted,
    .key_indexes = todo_key_indexes,
    .note = todo_note_fact,
    .put_item = todo_put_user,
    .drop_key = todo_erase_user,
};
