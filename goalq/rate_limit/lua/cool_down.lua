-- The endpoint answered 429: stop every worker. Returns the seconds until this caller should ask again.
local LONGEST_GUESS_SECONDS = 60

-- The calls of one burst are refused together, and count as one strike.
if call.sent > get('struck') then
  set('struck', now)
  set('strikes', get('strikes') + 1)
  set('relearn', 1)
end
set('taken', math.max(0, get('taken') - 1))

local guess = math.min(LONGEST_GUESS_SECONDS, 1.5 ^ math.min(20, math.max(0, get('strikes') - 1)))
set('cool', math.max(get('cool'), call.retry_after > 0 and now + call.retry_after or get('struck') + guess))

local back = math.max(get('cool'), get('line'), now)
set('line', back + math.max(call.interval, get('pace') > 0 and 1 / get('pace') or 0.02))
keep_state()
return decimal(back - now)
