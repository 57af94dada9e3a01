-- A write is about to start, and the plan is older than a message. No step starts until a replan has read it.
local g, j = owned()
if not j then return refuse('lost') end
even_if_full()
if g.messages_offered ~= (g.messages or 0) or not g.messages then g.heeding = true end
g.messages_offered = g.messages or 0
update_status(g)
return commit()
