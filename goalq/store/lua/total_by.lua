-- Total the goal under these rows too, from now on. Its worker's `[usage]` may name more than its submitter's.
local g, j = owned()
if not j then return refuse('lost') end
even_if_full()
local known = {}
g.totalled, g.max_values = g.totalled or {}, args.max_values or g.max_values
for _, row in ipairs(g.totalled) do known[row] = true end
for _, row in ipairs(args.totalled or {}) do
  if not known[row] then table.insert(g.totalled, row) end
end
return commit()
