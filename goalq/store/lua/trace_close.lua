-- Hand out, once each, the owed root spans of goals that have ended: that of one goal, or of a batch
-- of those that have gone longest unchecked. The reply's data: each goal's state.
local BATCH = 100

local ids = args.goal and {args.goal} or
  call('ZRANGEBYSCORE', key.traces(), '-inf', int(now - args.unchecked_ms), 'LIMIT', 0, BATCH)
local runs, reply = {}, {''}
for _, id in ipairs(ids) do
  local g = load_goal(id)
  if g and not FINAL[g.status] then
    even_if_full()
    call('ZADD', key.traces(), 'XX', int(now), id)
  elseif call('ZREM', key.traces(), id) == 1 and g then
    local since = tonumber(call('HGET', key.goal(id), 'traced_since') or g.created)
    runs[#runs + 1] = {run = call('HINCRBY', key.goal(id), 'traced_runs', 1) - 1, since = since}
    reply[#reply + 1] = call('HGET', key.goal(id), 'state')
  end
end
reply[1] = cjson.encode({runs = #runs > 0 and runs or nil, more = #ids == BATCH})
return reply
