-- The goal cannot pay for this job. The job keeps its conversation, for a retry with a larger budget.
local g, j = owned()
if not j then return refuse('lost') end
even_if_full()
j.resuming = true
move(g, j, 'dropped', nil, {error = args.error, error_code = args.error_code})
doom(g, args.error_code, args.error)
update_status(g)
return commit()
