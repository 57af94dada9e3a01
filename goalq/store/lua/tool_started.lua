-- Record that a tool call is about to start. ARGV[2..4]: its transcript entry, its event's data and
-- its description for the ledger. The gate has allowed it, as long as the `Clearance` in `args` holds.
-- A `read` call that is `args.under_way` already is past refusing.
local g, j = owned()
if not j then return refuse('lost') end
if already_appended(j) then return commit_without_moves() end
local ended = is_over(g) or (g.deadline and now >= g.deadline)
if ended and not (args.under_way or is_undoing(g, j)) then return refuse('ended') end
if args.effect ~= 'read' and is_being_erased(g) then return refuse('ended') end
if g.drafting and args.effect ~= 'read' and is_step(j) then return refuse('drafting') end
if g.has_effects and args.repeats ~= 'none' and not args.under_way then
  if is_repeat(g, j) then return refuse('repeat') end
  if args.effect ~= 'read' and signatures_differ(g) then return refuse('signature') end
end
if args.messages and (g.messages or 0) > args.messages then return refuse('message') end
for tag, seen in pairs(args.newest) do
  if newest_tagged(tag) ~= seen then return refuse('raced') end
end
for id, seen in pairs(args.ledgers) do
  local other = id == g.id and g or cjson.decode(call('HGET', key.goal(id), 'state') or '{}')
  if other.id and (other.writes or 0) ~= seen then return refuse('raced') end
end
even_if_full()
append(g, j, ARGV[2])
if g.has_callbacks then spend_used_callback(g, j) end
if args.effect ~= 'read' and j.name ~= 'undo' then
  j.writing = true
  start_effect(g, j, ARGV[4])
end
emit(g, 'tool.called', step_id(j), ARGV[3])
return commit_without_moves()
