-- Shared by the rate limiter's scripts. Times are seconds on Redis's clock.
--
-- KEYS: the limiter's state (a hash), its slots (ticket -> expiry), then one log for each window.
-- ARGV[1]: JSON, with the limits and this call's ticket.
local state, slots = KEYS[1], KEYS[2]
local call = cjson.decode(ARGV[1])
local clock = redis.call('TIME')
local now = tonumber(clock[1]) + tonumber(clock[2]) / 1e6
local KEEP_SECONDS = 600

local function decimal(number)
  return string.format('%.6f', number)
end

local stored = {}
local flat = redis.call('HGETALL', state)
for i = 1, #flat, 2 do
  stored[flat[i]] = tonumber(flat[i + 1])
end

local function get(field)
  return stored[field] or 0
end

local function set(field, value)
  stored[field] = value
  redis.call('HSET', state, field, decimal(value))
end

local function keep(key, seconds)
  redis.call('EXPIRE', key, string.format('%d', math.ceil(seconds)))
end

-- A call that waits for a signal keeps a slot with no expiry, which the store frees.
local function keep_slots()
  if redis.call('ZCOUNT', slots, '+inf', '+inf') == 0 then keep(slots, call.lease + KEEP_SECONDS) end
end

local function keep_state()
  keep(state, math.max(0, get('cool') - now, get('next') - now) + KEEP_SECONDS)
end

-- A window's log holds "ticket:amount" by the time of sending; the state holds the sum under its name.
local function entry(amount)
  return call.ticket .. ':' .. string.format('%d', amount)
end
