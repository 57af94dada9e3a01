-- Let a batch's rows start again, under `args.limits` and without the caps in `args.removed`.
-- The caller then retries those that have failed.
local b = load_batch(args.tenant .. '\n' .. args.id)
if not b then return refuse('missing') end
even_if_full()
local cap = b.spent_limit and b[b.spent_limit]
set_limits(b, args.limits, args.removed)
-- The same cap may be given again on purpose, since calls under way give back what they do not use.
local spent = b.spent_limit
if spent and (args.limits[spent] or 0) < cap then return refuse('spent', spent) end
b.error, b.error_code, b.spent_limit, b.cancelled, b.cancelled_by = nil, nil, nil, nil, nil
return commit()
