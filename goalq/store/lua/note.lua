-- Add ARGV[2] to the job's transcript.
local g, j = owned()
if not j then return refuse('lost') end
even_if_full()
if not already_appended(j) then append(g, j, ARGV[2]) end
return commit_without_moves()
