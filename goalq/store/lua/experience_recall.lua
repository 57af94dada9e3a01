-- Index a goal under the goals whose `args.lessons` it is about to be shown, so that their erasure finds it.
-- Replies with the ids of those that are `gone` already.
local g, gone = load_goal(args.goal), {}
if not g then return refuse('missing') end
even_if_full()
for id, teacher in pairs(args.lessons) do
  if call('HEXISTS', key.experience(g.tenant), id) == 1 then mark(g, 'recalled\n' .. teacher) else gone[id] = true end
end
return commit({gone = gone})
