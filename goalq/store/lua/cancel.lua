-- End a goal now. Cancelling it twice is no error. For a large goal the reply says to send this again.
local g = load_goal(args.goal)
if not g then return refuse('missing') end
if g.status == 'cancelled' then return commit() end
if FINAL[g.status] then return refuse('ended', g.status) end
even_if_full()
if g.error_code ~= 'cancelled' then log_decision(g) end
g.error_code, g.error = 'cancelled', args.reason
end_goal(g, 'cancelled')
return commit({again = g.ending ~= nil})
