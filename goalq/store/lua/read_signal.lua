-- Reply with the time, and with the payload of `args.signal` if it has arrived.
-- The goal's hash notes the name, so that erasing the goal can erase the signal too.
local g, j = owned()
if not j then return refuse('lost') end
local payload
if args.signal then
  even_if_full()
  call('HSET', key.goal(g.id), 'signal:' .. args.signal, '')
  payload = call('GET', key.signal(signal_name(g, args.signal)))
end
return {cjson.encode({now = now}), payload or nil}
