set(sources
    login.c metrics.c panels.c site.c watch.c)
list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
target_sources(hotshelf_program PRIVATE ${sources})
