-- Record what the lease's holder decided. `wake` ends the lease: the schedule is next looked at then.
if call('HGET', key.schedule(args.name), 'token') ~= args.token then return refuse('lost') end
even_if_full()
for field, value in pairs(args.fields) do call('HSET', key.schedule(args.name), field, value) end
if args.wake then call('ZADD', key.firings(), int(args.wake), args.name) end
return {'{}'}
