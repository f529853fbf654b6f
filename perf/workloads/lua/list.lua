-- TODO.LIST: the open todos that have started, of kinds not paused, most urgent first.
-- KEYS: the driver's hash, from "kind:ref" to a packed todo; the set of paused kinds.
local stored = redis.call('HGETALL', KEYS[1])
local paused = {}
for _, kind in ipairs(redis.call('SMEMBERS', KEYS[2])) do paused[kind] = true end
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local levels = {[0] = 'normal', 'timed', 'blocking'}
local list = {}
for i = 1, #stored, 2 do
    local kind, ref = string.match(stored[i], '^([^:]*):(.*)')
    local level, state, priority, start, due, version, created = struct.unpack('<BBidddd', stored[i + 1])
    if state == 0 and start <= now and now < due and not paused[kind] then
        list[#list + 1] = {KEYS[1], kind, ref, levels[level], 'open', priority, start > 0 and start,
                           due < math.huge and due, false, version, created, false, false,
                           level = level, due = due}
    end
end
table.sort(list, function(a, b)
    if a.level ~= b.level then return a.level > b.level end
    if a[6] ~= b[6] then return a[6] > b[6] end
    if a.due ~= b.due then return a.due < b.due end
    return a[11] < b[11]
end)
return list
