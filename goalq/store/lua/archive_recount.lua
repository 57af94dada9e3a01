-- Work out anew when the first goal in one hash of stubs is due.
call('ZREM', key.earliest('expiry'), args.bucket)
call('ZREM', key.earliest('end'), args.bucket)
local stubs = call('HGETALL', key.archived(args.bucket))
for index = 1, #stubs, 2 do note_times(stubs[index], stubs[index + 1]) end
return commit()
