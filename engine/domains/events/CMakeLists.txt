hotshelf_folders(model tasks sharding commands)
