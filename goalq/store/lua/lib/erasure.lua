-- What an erasure adds to a deletion.

local ERASURES_KEPT = 10000

-- One request has one entry in its tenant's log: its id, the time, how many goals, and `args.erasure`.
local function log_erasure(tenant)
  local name, request = key.erasures(tenant), args.request
  for index, line in ipairs(call('LRANGE', name, 0, 15)) do
    local id, at, goals = string.match(line, '^(%x+) (%d+) (%d+)')
    if id == request then
      return call('LSET', name, index - 1, table.concat({id, at, int(goals + 1), args.erasure}, ' '))
    end
  end
  call('LPUSH', name, table.concat({request, int(now), 1, args.erasure}, ' '))
  call('LTRIM', name, 0, ERASURES_KEPT - 1)
end

-- Whether an erasure that is still finding and cancelling its goals will reach this one.
local function is_being_erased(g)
  for _, wanted in ipairs(call('HVALS', key.erasing(g.tenant))) do
    local tags, matches = call('HGET', key.goal(g.id), 'tags') or '', true
    for tag in string.gmatch(wanted, '%S+') do matches = matches and string.find(tags, tag, 1, true) end
    if matches then return true end
  end
end

-- A batch's name may quote what its rows share, so it goes with the last of them.
-- A failed row that is erased is no longer one to retry.
local function forget_row(g)
  local b = batch_of(g)
  if not b then return end
  b.erased = (b.erased or 0) + 1
  if b.erased >= b.submitted then b.name = nil end
  if g.status ~= 'failed' then return end
  b.totals.failed, b.totals.deleted = b.totals.failed - 1, (b.totals.deleted or 0) + 1
  call('SETRANGE', key.batch_rows(batch_name(b)), int(g.row - 1), 'd')
end

local function finish_erasure(g, references)
  forget_row(g)
  for _, command in ipairs(references) do call(unpack(cjson.decode(command))) end
  -- The result of the Celery task `goalq.submit`, whose id is the goal's.
  call('DEL', 'celery-task-meta-' .. g.id)
  -- The caller deletes the objects now. This second time is for a write that was under way.
  purge_later(g.rank, now + args.purge_again_ms)
  log_erasure(g.tenant)
end
