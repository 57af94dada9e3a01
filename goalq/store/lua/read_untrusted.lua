-- The job may read untrusted text from now on. `args.source` says whose.
local g, j = owned()
if not j then return refuse('lost') end
even_if_full()
j.untrusted, g.untrusted = j.untrusted or args.source, g.untrusted or args.source
return commit_without_moves()
