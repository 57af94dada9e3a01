-- Reply with the time, and with the payload of `args.signal` if it has arrived.
local g, j = owned()
if not j then return refuse('lost') end
local payload
if args.signal then
  even_if_full()
  erase_with(g, 'UNLINK', key.signal(signal_name(g, args.signal)))
  payload = call('HGET', key.delivered(g.id), delivery_field(j, args.note)) or unspent_payload(g, j, args.signal)
end
return {cjson.encode({now = now}), payload or nil}
