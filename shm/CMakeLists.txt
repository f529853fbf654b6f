hotshelf_layer(shm base segment mvcc heap containers ring)
