-- Work out anew when the first goal in one hash of stubs is due.
call('ZREM', key.earliest('expiry'), args.bucket)
call('ZREM', key.earliest('end'), args.bucket)
for _, stub in ipairs(call('HVALS', key.archived(args.bucket))) do note_times(args.bucket, stub) end
return commit()
