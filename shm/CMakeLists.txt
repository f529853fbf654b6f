hotshelf_room(shm
    alarms.c array.c audit.c buffer.c bulletin.c extents.c failure.c heap.c index.c ring.c scrap.c
    search.c segment.c shelf.c slabs.c snapshot.c tape.c text.c tree_check.c tree_read.c tree_write.c
    undo.c view.c)
target_link_libraries(hotshelf_shm PUBLIC Threads::Threads)

# DPDK's own pkg-config flags would force -march=corei7, and only its inline functions are needed.
find_path(DPDK_INCLUDE rte_ring_elem.h PATH_SUFFIXES dpdk REQUIRED)
find_path(DPDK_ARCH_INCLUDE rte_config.h PATH_SUFFIXES dpdk REQUIRED)
target_include_directories(hotshelf_shm SYSTEM PRIVATE ${DPDK_INCLUDE} ${DPDK_ARCH_INCLUDE})
