-- Keep entries of a tenant's experience (ARGV[2] onward), and forget its oldest beyond `args.most`.
-- An erasure may have come first.
if args.goal and call('EXISTS', key.goal(args.goal)) == 0 then return {'{}'} end
local entries, learned = key.experience(args.tenant), key.learned(args.tenant)
for index, id in ipairs(args.ids) do
  call('HSET', entries, id, ARGV[index + 1])
  call('ZADD', learned, int(clock[1] * 1000000 + clock[2] + args.head_start), id)
end
for _, id in ipairs(call('ZRANGE', learned, 0, int(-args.most - 1))) do
  call('ZREM', learned, id)
  call('HDEL', entries, id)
  call('HDEL', key.vectors(args.tenant), id)
end
return {'{}'}
