# The shard simulator: see run.h.
include(sources.cmake)

# In an archive, so that a mutant can replace it.
add_library(shard_map_edits STATIC ${PROJECT_SOURCE_DIR}/net/sharding/map_edits.c)
target_link_libraries(shard_map_edits PUBLIC hotshelf_net)

add_library(shard_simulation OBJECT ${shard_sources} grant_model.c healing.c main.c twin.c)
target_link_libraries(shard_simulation PUBLIC shard_map_edits)
target_link_options(shard_simulation PUBLIC ${shard_link_options})

add_executable(shard-simulator)
target_link_libraries(shard-simulator PRIVATE shard_simulation)
