-- Add or replace a schedule. ARGV[2]: its definition. Replies with its fields.
local record, index = key.schedule(args.name), key.schedules(args.tenant)
local times = call('HGET', record, 'times')
if not times and call('ZCARD', index) >= args.most then return refuse('too_many') end

-- A service that declares its schedules at each start must neither lose a missed time nor repeat one.
if times ~= args.times then
  if args.due < now - args.grace then return refuse('past') end
  call('HSET', record, 'times', args.times, 'due', int(args.due), 'note', '')
end
call('HSET', record, 'definition', ARGV[2], 'tenant', args.tenant, 'max_open', int(args.max_open or -1))
call('HSETNX', record, 'created', int(now))
-- Whoever is deciding by the old definition can save nothing.
call('HDEL', record, 'token')
call('ZADD', index, 0, args.id)
call('ZADD', key.firings(), int(now), args.name)
local reply = call('HGETALL', record)
table.insert(reply, 1, '{}')
return reply
