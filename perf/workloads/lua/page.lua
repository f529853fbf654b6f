-- COUPON.PAGE in four calls, however many coupons there are. A coupon is one packed string. A user's
-- ready grants are a stored count, so it is spared looking at when each expires.
-- KEYS: the store's sorted set, by priority and name; the user's hash of counts.
local names = redis.call('ZRANGE', KEYS[1], 0, -1)
if #names == 0 then return {} end
local coupons = redis.call('MGET', unpack(names))
local tallies = redis.call('HMGET', KEYS[2], unpack(names))
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local today = math.floor(time[1] / 86400)

local read, types = struct.unpack, {'store', 'shipping', 'redpacket', 'product'}
local page, count = {}, 0
for i = 1, #names do
    local type, paused, start, finish, amount, percent, cap, minspend, left, peruser, perday, day,
          left_that_day, data = read('<BBddddddddddds', coupons[i])
    if paused == 0 and start <= now and now < finish then
        local total, last_day, that_day, owned = 0, 0, 0, 0
        if tallies[i] then total, last_day, that_day, owned = read('<IIII', tallies[i]) end
        local status = total >= peruser and 'USER_LIMIT'
            or last_day == today and that_day >= perday and 'USER_DAY_LIMIT'
            or left == 0 and 'SOLD_OUT'
            or day == today and left_that_day == 0 and 'DAY_SOLD_OUT'
            or 'ok'
        count = count + 1
        page[count] = {names[i], types[type], amount >= 0 and amount, percent >= 0 and percent,
                       cap >= 0 and cap, minspend >= 0 and minspend, finish, data, left, status, owned}
    end
end
return page
