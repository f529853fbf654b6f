hotshelf_folders(definition model storage tasks sharding commands)
