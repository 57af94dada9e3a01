-- A model call failed. What it is known to have used is counted; if it may have been billed, its reservation.
local g, j = owned()
if not j then return refuse('lost') end
even_if_full()
local used = args.usage
if used and j.reserved then
  spend(g, {calls = 1, tokens = used.prompt_tokens + used.completion_tokens, cost = used.cost or 0}, 1)
  add_usage(g, j, used, j.calling)
elseif args.maybe_billed and j.reserved then
  spend(g, j.reserved, 1)
  total_call(g, j.calling or '', {lost_calls = 1})
end
release_reservation(g, j)
return commit()
