-- After a wait for the disk: check that the transcript still has the entry `args.index`.
-- A Redis that restarted meanwhile may have lost it, and then what it synced is of no use.
local _, j = owned()
if not j or not already_appended(j) then return refuse('lost') end
return {cjson.encode({})}
