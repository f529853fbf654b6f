hotshelf_folders(model sharding commands)
