-- Note that a goal's root span is owed. Replies with which of its runs this is: a retry starts another.
local g = load_goal(args.goal)
if not g then return refuse('missing') end
even_if_full()
local run = tonumber(call('HGET', key.goal(g.id), 'traced_runs') or 0)
if call('ZSCORE', key.traces(), g.id) then return {cjson.encode({run = run})} end
if FINAL[g.status] and run > 0 then return {cjson.encode({run = run - 1})} end
call('ZADD', key.traces(), int(now), g.id)
call('HSET', key.goal(g.id), 'traced_since', int(run == 0 and g.created or now))
return {cjson.encode({run = run})}
