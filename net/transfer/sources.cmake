set(sources
    export.c guard.c import.c import_board.c import_push.c import_scopes.c import_todos.c instant.c
    layouts.c progress.c redis_copy.c rows_out.c sheet.c sheet_csv.c sheet_jsonl.c spelling_number.c
    spelling_time.c)
list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
target_sources(hotshelf_program PRIVATE ${sources})
