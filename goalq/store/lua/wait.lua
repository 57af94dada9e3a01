-- The job leaves its worker until `args.wait.signal` arrives, or until the time `args.wake_at`.
-- The check for the signal and the start of the wait are one script, so no signal falls between them.

-- Redis sets 4 kB aside for a stream's next entries, which is half of all that a sleeping goal takes.
-- A copy has no such reserve. A Redis from before COPY makes none.
local function shrink_events(g)
  local events, copy = key.events(g.id), key.events(g.id .. ':copy')
  if call('XLEN', events) <= SLICE and redis.pcall('COPY', events, copy, 'REPLACE') == 1 then
    call('RENAME', copy, events)
  end
end

local g, j = owned()
if not j then return refuse('lost') end
even_if_full()
j.resuming, j.crashes = true, nil
local wait = args.wait
j.signalled = j.signalled or wait.signal and true
local payload = wait.signal and unspent_payload(g, j, wait.signal)
if payload then
  deliver(g, j, wait.note, payload)
else
  move(g, j, 'delayed', args.wake_at, args.event)
  if j.phase == 'delayed' then begin_wait(g, j, wait) end
end
update_status(g)
if j.wait and wait.dormant then shrink_events(g) end
return commit()
