-- Create a batch, or find the one with the same key. Replies with its id and how many rows it has.
-- ARGV[2]: the digests of its rows' work. `args.seen`: the tenant's batches that they were compared with.
local new = args.batch
local id = call('GET', key.batch_key(new.key))
local b = id and load_batch(new.tenant .. '\n' .. id)
if b and b.fingerprint ~= new.fingerprint then return refuse('differs', b.id) end
if b and b.cancelled and b.submitted < b.rows then return refuse('cancelled', b.id) end
if not b then
  local index, seen = key.batches(new.tenant), args.seen
  if call('ZCARD', index) ~= seen.count or call('ZREVRANGE', index, 0, 0)[1] ~= seen.newest then
    return refuse('raced')
  end
  local queued = tonumber(call('HGET', key.queued_rows(), new.tenant) or 0)
  if args.max_open and queued + new.rows > args.max_open then return refuse('queue_full') end
  call('SET', key.batch_key(new.key), new.id)
  for _, old in ipairs(call('ZRANGE', index, 0, 7)) do
    if call('EXISTS', key.batch(new.tenant .. '\n' .. old)) == 0 then call('ZREM', index, old) end
  end
  call('ZADD', index, int(now), new.id)
  b = track_batch(new)
  call('SET', key.batch_work(batch_name(b)), ARGV[2])
  b.created, b.keep, b.submitted, b.totals = now, args.keep, 0, {queued = 0}
end
if b.submitted < b.rows then b.added = now end
set_limits(b, args.limits)
return commit({id = b.id, submitted = b.submitted})
