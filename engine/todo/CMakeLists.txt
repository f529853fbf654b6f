target_sources(hotshelf_engine PRIVATE
    change.c checkpoint.c commands.c deadline.c define.c draft.c kind.c list.c record.c run.c sync.c
    todo.c)
