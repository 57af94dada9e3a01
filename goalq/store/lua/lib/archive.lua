-- What Redis knows of archived goals: see archive/stubs.py. The sorted sets `earliest` say of each hash of
-- stubs when its first goal expires, and when the first ended that has no `keep_seconds` of its own.

local function bucket_of(id) return string.sub(redis.sha1hex(id), 1, 3) end
local function stub_of(id) return call('HGET', key.archived(bucket_of(id)), id) end

-- When a goal's keep time starts: at its end, or at its batch's. For a batch that is open, a moment from now.
-- A row's id is its batch's and a number, which is all that a stub says of it.
local function kept_since(id, tenant, finished)
  local batch = string.match(id, '^(.*)%-%d+$')
  local state = batch and call('GET', key.batch(tenant .. '\n' .. batch))
  return state and math.max(cjson.decode(state).finished or now + 1000, finished) or finished
end

local function note_times(id, stub)
  local finished, keep, own, tenant = string.match(stub, '^%d+ %a+ (%d+) (%d+)(!?) (.*)$')
  local since = kept_since(id, tenant, tonumber(finished))
  call('ZADD', key.earliest('expiry'), 'LT', int(since + keep), bucket_of(id))
  if own == '' then call('ZADD', key.earliest('end'), 'LT', int(since), bucket_of(id)) end
end

-- Have a worker delete the goal's objects, or the one with this `suffix`, at that time, if there is an archive.
local function purge_later(rank, at, suffix)
  if call('EXISTS', key.archive()) == 0 then return end
  call('ZADD', key.purges(), int(at), 'goals/' .. redis.sha1hex(rank) .. (suffix or ''))
end
