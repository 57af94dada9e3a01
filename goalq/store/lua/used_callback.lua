-- The call `args.key` has taken its result from `args.signal`.
local g, j = owned()
if not j then return refuse('lost') end
even_if_full()
g.has_callbacks = true
local payload = redis.sha1hex(call('GET', key.signal(signal_name(g, args.signal))) or 'gone')
call('HSET', key.effects(g.id), args.key .. '@signal', cjson.encode({job = j.name, signal = args.signal, payload = payload}))
return commit()
