hotshelf_folders(model storage tasks sharding commands)
