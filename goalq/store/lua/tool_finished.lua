-- Record how a tool call ended. ARGV[2..4] are as for tool_started.lua. `args.outcome` is for the ledger:
-- 'returned', 'raised', 'unknown', 'rejected', 'nothing' (it had no effect), or absent for a safe call.
local g, j = owned()
if not j then return refuse('lost') end
if already_appended(j) then return commit() end
even_if_full()
append(g, j, ARGV[2])
j.crashes = nil
local field = effect_field(j, args.key)
local outcome = args.outcome
if outcome == 'nothing' then
  outcome = j.earlier_outcome
  if not outcome then forget_effect(g, field) end
elseif outcome == 'rejected' then
  -- Refusing to repeat a call does not undo the first one.
  outcome = read_effect(g, field) or outcome
end
if outcome then write_effect(g, j, args.key, outcome, ARGV[4]) end
j.earlier_outcome = nil
emit(g, 'tool.returned', step_id(j), ARGV[3])
return commit()
