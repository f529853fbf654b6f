module hotshelf/sharded

go 1.26

require github.com/redis/go-redis/v9 v9.24.0
