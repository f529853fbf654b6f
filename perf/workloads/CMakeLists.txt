# The data and the requests that several suites use.
hotshelf_folder(
    SOURCES claim.c couriers.c drivers.c market.c)
hotshelf_embed(perf_workloads lua/claim.lua lua/list.lua lua/offer.lua lua/page.lua)
