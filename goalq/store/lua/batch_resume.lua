-- Let a batch's rows start again, under `args.limits`. The caller then retries those that have failed.
local b = load_batch(args.tenant .. '\n' .. args.id)
if not b then return refuse('missing') end
local spent = b.spent_limit
if spent and (args.limits[spent] or 0) < b[spent] then return refuse('spent', spent) end
even_if_full()
for name, value in pairs(args.limits) do b[name] = value end
b.error, b.error_code, b.spent_limit, b.cancelled, b.cancelled_by = nil, nil, nil, nil, nil
return commit()
