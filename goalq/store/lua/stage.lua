-- Stage new steps, after `args.before` others. ARGV[2] onward: for each, its definition and its edges or ''.
local g = load_goal(args.goal)
if args.job and not owned() then return refuse('lost') end
if not g then return refuse('missing') end
if is_over(g) then return refuse('ended') end
even_if_full()
if args.before == 0 then
  for _, own in ipairs(staged_parts(g)) do call('UNLINK', staged(own)) end
end
local jobs, steps, edges, ready = {}, {}, {}, {}
local function add(words, first, second) words[#words + 1], words[#words + 2] = first, second end
for index, step in ipairs(args.steps) do
  local j = new_job(step.job)
  note_origin(g, j, args.cause, step.copied)
  describe_step(j, step)
  j.order, j.revision = args.staged.steps + args.before + index, args.staged.version + 1
  j.phase, j.unmet = step.unmet == 0 and 'parked' or 'idle', step.unmet
  add(jobs, j.name, cjson.encode(j))
  add(steps, j.name, ARGV[2 * index])
  if ARGV[2 * index + 1] ~= '' then add(edges, j.name, ARGV[2 * index + 1]) end
  if j.phase == 'parked' then add(ready, args.staged.steps + step.rank, j.name) end
end
set_fields(staged(key.jobs(g.id)), jobs)
set_fields(staged(key.steps(g.id)), steps)
set_fields(staged(key.edges(g.id)), edges)
if ready[1] then call('ZADD', staged(key.parked(g.id)), unpack(ready)) end
for _, own in ipairs(staged_parts(g)) do
  call('EXPIRE', staged(own), STAGED_SECONDS)
  erase_with(g, 'UNLINK', staged(own))
end
return {cjson.encode({})}
