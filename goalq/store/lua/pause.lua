-- Give the job back, to go on from its transcript after `args.delay_ms`. It costs no attempt.
local g, j = owned()
if not j then return refuse('lost') end
even_if_full()
j.resuming = true
if args.outage then j.outages = (j.outages or 0) + 1 end
if args.for_plan and g.drafting then
  move(g, j, 'idle', nil, {reason = args.reason})
elseif args.delay_ms > 0 then
  move(g, j, 'delayed', now + args.delay_ms, {reason = args.reason})
else
  make_ready(g, j)
end
update_status(g)
return commit()
