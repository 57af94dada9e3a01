-- Record a model's reply (ARGV[2]), and settle its reservation against what it really used.
local g, j = owned()
if not j then return refuse('lost') end
if already_appended(j) then return commit() end
even_if_full()
append(g, j, ARGV[2])
j.crashes, j.outages = nil, nil
local used = args.usage
release_reservation(g, j)
spend(g, {calls = 1, tokens = used.prompt_tokens + used.completion_tokens, cost = used.cost or 0}, 1)
add_usage(g, j, used, args.model)
return commit()
