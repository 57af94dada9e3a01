-- Delete a schedule; given a token, only while that lease holds. Its goals stay.
local record = key.schedule(args.name)
if args.token and call('HGET', record, 'token') ~= args.token then return refuse('lost') end
if call('DEL', record) == 0 then return refuse('missing') end
call('ZREM', key.schedules(args.tenant), args.id)
call('ZREM', key.firings(), args.name)
return {'{}'}
