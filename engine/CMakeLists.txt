hotshelf_layer(engine
    include values wal core command tasks ranking checkpoint sharding
    domains/events domains/clock domains/todo domains/board domains/zset domains/coupon
    domains/source domains/shard runtime)
