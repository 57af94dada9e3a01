-- What Redis knows of archived goals: see archive/stubs.py. The sorted sets `earliest` say of each hash of
-- stubs when its first goal expires, and when the first ended that has no `keep_seconds` of its own.

local function bucket_of(id) return string.sub(redis.sha1hex(id), 1, 3) end
local function stub_of(id) return call('HGET', key.archived(bucket_of(id)), id) end

local function note_times(bucket, stub)
  local finished, keep, own = string.match(stub, '^%d+ %a+ (%d+) (%d+)(!?)')
  call('ZADD', key.earliest('expiry'), 'LT', int(finished + keep), bucket)
  if own == '' then call('ZADD', key.earliest('end'), 'LT', finished, bucket) end
end

-- Have a worker delete the goal's objects at that time, if there is an archive.
local function purge_later(rank, at)
  if call('EXISTS', key.archive()) == 1 then call('ZADD', key.purges(), int(at), 'goals/' .. redis.sha1hex(rank)) end
end
