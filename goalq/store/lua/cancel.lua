-- End a goal now, or once its writes are undone. Cancelling it twice is no error. For a large goal the reply
-- says to send this again. A goal that is `args.erased` undoes nothing.
local g = load_goal(args.goal)
if not g then return refuse('missing') end
if g.status == 'cancelled' then return commit() end
if FINAL[g.status] then return refuse('ended', g.status) end
if args.erased then g.never_undoes, g.undoing = true, nil end
if g.undoing then return g.undoing == 'cancelled' and commit() or refuse('undoing') end
even_if_full()
if g.error_code ~= 'cancelled' then log_decision(g) end
g.error_code, g.error = 'cancelled', args.reason
end_goal(g, 'cancelled')
return commit({again = g.ending ~= nil})
