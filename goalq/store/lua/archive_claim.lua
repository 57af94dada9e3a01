-- Look at one slice of the goals that ended `args.after_ms` ago or earlier, from `args.offset` on. Those in
-- which nothing can change any more are the caller's for `args.lease`. The reply's data: their states.
local TRACE_MS = 60000

local function is_still(g)
  if g.busy > 0 then return false end
  for number = 1, g.notices or 0 do
    if is_open(load_job(g, 'notice:' .. int(number))) then return false end
  end
  return now > g.finished + TRACE_MS or not call('ZSCORE', key.traces(), g.id)
end

even_if_full()
local ids = call('ZRANGEBYSCORE', key.ended(), '-inf', int(now - args.after_ms), 'LIMIT', args.offset, args.count)
local reply, passed = {''}, 0
for _, id in ipairs(ids) do
  local g = load_goal(id)
  if not (g and FINAL[g.status]) then
    call('ZREM', key.ended(), id)
  elseif is_still(g) and call('SET', key.archiving(id), 1, 'NX', 'PX', int(args.lease)) then
    reply[#reply + 1] = call('HGET', key.goal(id), 'state')
  else
    passed = passed + 1
  end
end
reply[1] = cjson.encode({passed = passed, more = #ids == args.count})
return reply
