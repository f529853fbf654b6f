# Byte streams between processes, on DPDK's rte_ring.
hotshelf_folder(
    SOURCES ring.c)

# DPDK's own pkg-config flags would force -march=corei7, and only its inline functions are needed.
find_path(DPDK_INCLUDE rte_ring_elem.h PATH_SUFFIXES dpdk REQUIRED)
find_path(DPDK_ARCH_INCLUDE rte_config.h PATH_SUFFIXES dpdk REQUIRED)
target_include_directories(shm_ring SYSTEM PRIVATE ${DPDK_INCLUDE} ${DPDK_ARCH_INCLUDE})
