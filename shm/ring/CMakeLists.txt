# Byte streams between processes, and buffers between threads, on DPDK's rte_ring.
hotshelf_folder(
    SOURCES ring.c thread_ring.c)

# Only inline functions are used, so the headers are enough: those that ./dev has unpacked, or else
# any that are installed. DPDK's own pkg-config flags would force -march=corei7.
list(APPEND CMAKE_PREFIX_PATH ${PROJECT_SOURCE_DIR}/build/tools/dpdk/usr)
find_path(DPDK_INCLUDE rte_ring_elem.h PATH_SUFFIXES dpdk REQUIRED)
find_path(DPDK_ARCH_INCLUDE rte_config.h PATH_SUFFIXES dpdk REQUIRED)
target_include_directories(shm_ring SYSTEM PRIVATE ${DPDK_INCLUDE} ${DPDK_ARCH_INCLUDE})
