-- Ask to send one call. Returns a verdict, a number, and whether the last call to end was refused.
--   go     send now; the number is this moment
--   turn   a turn is booked that many seconds from now; ask again then, with `booked`
--   wait   ask again in that many seconds
local LEAD_SECONDS = 0.5
local LONGEST_LINE_SECONDS = 300
local FORGET_PACE_SECONDS = 60
local IDLE_SECONDS, COLD_SECONDS, CONNECTING_SECONDS = 4, 2, 0.15

-- The first call after a cool-down sets the pace to what the endpoint took since the one before. A lone
-- 429 says little, so the pace is never less than half of what it was.
local function learn_pace()
  if get('relearn') == 1 and now >= get('cool') then
    local taken = get('taken') / math.max(0.1, get('cool') - get('since'))
    local was_paced = get('pace') > 0
    local before = was_paced and get('pace') or 10
    set('pace', math.max(1, before / 2, was_paced and math.min(taken, before * 0.9) or taken))
    if call.interval > 0 then
      -- The user's limit is the better estimate, and a 429 under it is most often a request that came late.
      set('pace', was_paced and math.min(before, 1 / call.interval) * 0.9 or 1 / call.interval)
    end
    set('relearn', 0)
    set('since', now)
    set('taken', 0)
  elseif get('relearn') == 0 and now - get('since') > (get('pace') > 0 and FORGET_PACE_SECONDS or 2) then
    set('pace', 0)
    set('since', now)
    set('taken', 0)
  end
end

local function amount_of(member)
  return tonumber(string.match(member, ':(%d+)$'))
end

-- When the window will have room for this call. One that exceeds the whole limit goes alone.
local function room_at(window, log)
  local used = redis.call('EXISTS', log) == 1 and get(window.name) or 0
  local horizon = decimal(now - window.seconds)
  for _, member in ipairs(redis.call('ZRANGEBYSCORE', log, '-inf', horizon)) do
    used = used - amount_of(member)
  end
  redis.call('ZREMRANGEBYSCORE', log, '-inf', horizon)
  set(window.name, used)
  local excess, at = used + window.amount - window.limit, now
  local oldest = excess > 0 and used > 0 and redis.call('ZRANGE', log, 0, 63, 'WITHSCORES') or {}
  for i = 1, #oldest, 2 do
    at, excess = tonumber(oldest[i + 1]) + window.seconds, excess - amount_of(oldest[i])
    if excess <= 0 then break end
  end
  return at
end

-- Those who are sent away come back one by one, `spacing` apart, rather than all at `at`.
local function join_line(at, spacing)
  local back = math.max(at, now, get('line'))
  if back - at > LONGEST_LINE_SECONDS then
    back = at + LONGEST_LINE_SECONDS * (0.5 + call.chance / 2)
  else
    set('line', back + spacing)
  end
  return 'wait', back - now
end

local function wait_for_room(interval, in_flight)
  local latency = math.min(8, math.max(0.05, get('latency'), now - get('sent')))
  if call.concurrency > 0 and in_flight >= call.concurrency then
    -- Nobody knows when a slot will free, so ask four times as often as slots do.
    local spacing = latency / call.concurrency / 4
    return join_line(now + spacing, spacing)
  end
  for i, window in ipairs(call.windows) do
    local at = room_at(window, KEYS[2 + i])
    if at > now and window.name == 'requests' then
      return 'turn', at - now
    elseif at > now and in_flight > 0 then
      -- Calls in flight are about to give back what they reserved and did not use.
      return join_line(math.min(at, now + latency), math.max(interval, latency / 4))
    elseif at > now then
      local usual = math.min(window.amount, get('usual') > 0 and get('usual') or window.amount)
      return join_line(at, math.max(interval, window.seconds * math.min(1, usual / window.limit) / 4))
    end
  end
end

local function send()
  if now - get('sent') > IDLE_SECONDS then set('woke', now) end
  for i, window in ipairs(call.windows) do
    -- After a lull, requests wait for new connections, so they arrive nearer to those that follow them.
    local cold = window.name == 'requests' and now - get('woke') < COLD_SECONDS
    redis.call('ZADD', KEYS[2 + i], decimal(now + (cold and CONNECTING_SECONDS or 0)), entry(window.amount))
    keep(KEYS[2 + i], window.seconds + 1)
    set(window.name, get(window.name) + window.amount)
  end
  if call.holds_slot then
    redis.call('ZADD', slots, decimal(now + call.lease), call.ticket)
    keep_slots()
  end
  set('sent', now)
  set('taken', get('taken') + 1)
  if get('pace') > 0 then
    set('pace', get('pace') + 0.05) -- 5% a second while the pace is used in full
  end
  return 'go', now
end

local function decide()
  learn_pace()
  local interval = math.max(call.interval, get('pace') > 0 and 1 / get('pace') or 0)
  if now < get('cool') then
    return join_line(get('cool'), math.max(interval, 0.02))
  end
  if interval > 0 and not call.booked then
    local turn = math.max(now, get('next'))
    if turn - now > math.max(call.timeout, LEAD_SECONDS) then
      return join_line(turn - LEAD_SECONDS, interval)
    end
    if turn > now then
      set('next', turn + interval)
      return 'turn', turn - now
    end
  end
  redis.call('ZREMRANGEBYSCORE', slots, '-inf', decimal(now))
  local verdict, seconds = wait_for_room(interval, redis.call('ZCARD', slots))
  if verdict then
    return verdict, seconds
  end
  if interval > 0 and not call.booked then
    set('next', now + interval)
  end
  return send()
end

local verdict, number = decide()
keep_state()
return { verdict, decimal(number), get('strikes') > 0 and 1 or 0 }
