-- The undo job has undone the ledger's entry `args.field`, or must move to `args.queue` for its next one.
local g, j = owned()
if not j then return refuse('lost') end
even_if_full()
if args.field then
  mark_undone(g, args.field)
  local call_key = string.match(args.field, '^[^:]*')
  local used = used_callback(g, call_key)
  if used.signal then spend_callback(g, call_key, used, used.job) end
  -- The ledger says how far the job is, so a claim need not read the earlier calls.
  j.base, j.agreed = j.length, args.agreed
else
  j.queue = args.queue
end
return commit()
