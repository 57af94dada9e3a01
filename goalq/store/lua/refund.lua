-- A model call failed. If it may have been billed all the same, its reservation stays spent.
local g, j = owned()
if not j then return refuse('lost') end
even_if_full()
if args.maybe_billed and j.reserved then spend(g, j.reserved, 1) end
release_reservation(g, j)
return commit()
