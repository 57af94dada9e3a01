-- Record how a tool call ended. ARGV[2..4] are as for tool_started.lua. `args.outcome` is for the ledger:
-- 'returned', 'raised', 'unknown', 'rejected', 'refused' (it had no effect), or absent for a read.
local g, j = owned()
if not j then return refuse('lost') end
if already_appended(j) then return commit_without_moves() end
even_if_full()
append(g, j, ARGV[2])
j.crashes, j.writing = nil, nil
if args.outcome and j.name ~= 'undo' then end_effect(g, j, args.outcome, ARGV[4]) end
if args.failed then total_tool_error(g, args.tool) end
emit(g, 'tool.returned', step_id(j), ARGV[3])
return commit_without_moves()
