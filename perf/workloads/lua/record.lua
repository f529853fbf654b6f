-- BOARD.RECORD with seven metrics and a group, in as few calls as Redis allows. It has no periods.
-- KEYS: the courier's hash, whose name is the member; the nation's sorted set; the city's.
-- ARGV: orders, on_time, metres, complaints, rating, streak, fastest.
local courier, city = KEYS[1], KEYS[3]
local old = redis.call('HMGET', courier, 'orders', 'on_time', 'metres', 'complaints', 'streak',
                       'fastest', 'city')
local orders = (old[1] or 0) + ARGV[1]
local on_time = (old[2] or 0) + ARGV[2]
local metres = (old[3] or 0) + ARGV[3]
local complaints = (old[4] or 0) + ARGV[4]
local rating, streak, fastest = ARGV[5], ARGV[6], ARGV[7]
if old[5] and tonumber(old[5]) > tonumber(streak) then streak = old[5] end
if old[6] and tonumber(old[6]) < tonumber(fastest) then fastest = old[6] end

local score = math.min(orders, 50) * 2 + math.max(0, orders - 50) * 1.5 + on_time / orders * 70 +
              metres * 0.001 + rating * 4 + streak - fastest / 60 - complaints * 10
-- In ten-thousandths, as the board rounds it. Redis reads and prints whole numbers fastest.
score = math.floor(score * 10000 + 0.5)

redis.call('HSET', courier, 'orders', orders, 'on_time', on_time, 'metres', metres, 'complaints',
           complaints, 'rating', rating, 'streak', streak, 'fastest', fastest, 'city', city)
if old[7] and old[7] ~= city then redis.call('ZREM', old[7], courier) end
redis.call('ZADD', KEYS[2], score, courier)
redis.call('ZADD', city, score, courier)
return score
