-- Record which archive is this Redis's, unless one is recorded. The reply's data: its id and its URL.
even_if_full()
if call('HSETNX', key.archive(), 'id', args.id) == 1 then call('HSET', key.archive(), 'url', args.url) end
return commit({}, call('HMGET', key.archive(), 'id', 'url'))
