-- Give the job back, to go on from its transcript after `args.delay_ms`. It costs no attempt.
-- `args.handover` says that it needs another worker, and what that worker must have.
local g, j = owned()
if not j then return refuse('lost') end
even_if_full()
j.resuming = true
if args.outage then j.outages = (j.outages or 0) + 1 end
local earlier = j.handover or {since = now, count = 0}
if args.for_plan and g.drafting then
  move(g, j, 'idle', nil, {reason = args.reason})
elseif args.delay_ms > 0 then
  move(g, j, 'delayed', now + args.delay_ms, {reason = args.reason})
else
  make_ready(g, j)
end
if args.handover and is_open(j) then
  j.handover = args.handover
  j.handover.since, j.handover.count = earlier.since, earlier.count + 1
end
update_status(g)
return commit()
