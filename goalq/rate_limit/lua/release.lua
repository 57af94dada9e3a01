-- A call has ended: free its slot, and count the tokens that it used in place of those it reserved.
redis.call('ZREM', slots, call.ticket)
for i, window in ipairs(call.windows) do
  local log = KEYS[2 + i]
  local sent = window.name ~= 'requests' and redis.call('ZSCORE', log, entry(window.amount))
  if sent and call.used ~= window.amount then
    redis.call('ZADD', log, sent, entry(call.used))
    redis.call('ZREM', log, entry(window.amount))
    set(window.name, get(window.name) + call.used - window.amount)
  end
end

local function average(field, value)
  set(field, get(field) > 0 and 0.8 * get(field) + 0.2 * value or value)
end

if call.answered then
  average('latency', now - call.sent)
  average('usual', call.used)
  set('strikes', 0)
end
keep_state()
