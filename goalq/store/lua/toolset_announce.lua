-- Record that a worker with the toolset `args.id` serves `args.queues`. ARGV[2] is the toolset itself,
-- which the worker sends only after this script has refused because Redis lacks it.
local lifetime = int(args.valid_ms + args.keep_ms)
even_if_full()
if ARGV[2] then call('SET', key.toolset(args.id), ARGV[2]) end
if call('PEXPIRE', key.toolset(args.id), lifetime) == 0 then return refuse('unknown') end
for _, queue in ipairs(args.queues) do
  call('ZADD', key.toolsets(queue), int(now + args.valid_ms), args.id)
  call('ZREMRANGEBYSCORE', key.toolsets(queue), '-inf', int(now - args.keep_ms))
  call('PEXPIRE', key.toolsets(queue), lifetime)
end
return {'{}'}
