-- Undo the writes of a goal that has ended. It gets its status back afterwards.
local g = load_goal(args.goal)
if not g then return refuse('missing') end
if g.undoing or g.last_request == args.request then return commit() end
if not FINAL[g.status] then return refuse('open', g.status) end
even_if_full()
g.last_request = args.request
keep_secrets(g)
log_decision(g)
g.undoing, g.undo_requested = g.status, true
reopen(g)
update_status(g)
return commit()
