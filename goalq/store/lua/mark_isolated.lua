-- The job now has its worker to itself, so it is to blame if the worker dies.
local _, j = owned()
if not j then return refuse('lost') end
even_if_full()
j.alone = true
return commit()
