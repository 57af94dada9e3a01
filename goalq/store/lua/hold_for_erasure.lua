-- For `args.ms`, no goal that has all of `args.tags` starts a write. See `is_being_erased`.
even_if_full()
call('HSET', key.erasing(args.tenant), args.request, table.concat(args.tags, ' '))
call('PEXPIRE', key.erasing(args.tenant), int(args.ms))
return {'{}'}
