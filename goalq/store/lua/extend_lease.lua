-- Check that the caller still holds its lease, and extend it.
local g, j = owned()
if not j then return refuse('lost') end
even_if_full()
set_timer(g, j, now + args.lease)
return commit()
