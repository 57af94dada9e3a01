-- The one way to change a plan. ARGV[2] onward: the definitions of `args.steps`.
-- The steps `args.staged.added` have come ahead, and need the completed steps `args.staged.settled`.
--
-- A job that patches (`args.job`) must hold its lease, and may rewrite its own step. Without
-- `args.version` the patch was not checked against the whole plan, so it may add steps but replace
-- only that job's own and skipped ones.
--
-- The planner's `args.draft` patches add steps while its reply arrives. Its last patch may replace
-- even those that run or have completed: none has had an effect.
local g, owner = load_goal(args.goal), nil
if args.job then
  g, owner = owned()
  if not owner then return refuse('lost') end
end
if not g then return refuse('missing') end
if g.last_request == args.request then return commit() end
if is_over(g) then return refuse('ended') end
if args.version and args.version ~= g.version then return refuse('stale') end
if (g.version == 0 or g.drafting) and args.job ~= 'plan' then return refuse('unplanned') end

local added = args.staged and #args.staged.added or 0
if args.staged and not is_staged(g, added) then return refuse('unstaged') end
for _, name in ipairs(args.staged and args.staged.settled or {}) do
  if load_job(g, name).phase ~= 'completed' or awaits_replan(g, name) then return refuse('unsettled') end
end

local names = {'answer', 'replan'}
for _, step in ipairs(args.steps) do names[#names + 1] = step.job end
preload_jobs(g, names)

local size = g.steps + added
local function untouchable(j)
  if j == owner or j.phase == 'skipped' or (g.drafting and not args.draft) then return false end
  return not args.version or j.phase == 'running' or j.phase == 'completed' or j.writing
end
for _, step in ipairs(args.steps) do
  local j = load_job(g, step.job)
  if j and untouchable(j) then return refuse('stale', step.job) end
  if not j then size = size + 1 end
end
for _, name in ipairs(args.remove) do
  local j = load_job(g, name)
  if not j or untouchable(j) then return refuse('stale', name) end
end
if size > args.max_steps then return refuse('too_large', size) end

even_if_full()
g.last_request = args.request
local function cut_short(name)
  local j = load_job(g, name)
  if not (j and j.estimate) then return end
  add_usage(g, changed(g, j), j.estimate, j.calling)
  j.calling = nil
end
for _, step in ipairs(args.steps) do cut_short(step.job) end
for _, name in ipairs(args.remove) do cut_short(name) end
g.template = args.template or g.template
g.held, g.drafting = args.hold or g.held, args.draft
if added + #args.steps + #args.remove > 0 then write_steps(g, args.cause) end
log_decision(g)
-- An edited plan is a new request, which a decision on the old one must not reach.
local asked = args.cause == 'edit' and load_job(g, 'plan')
if asked and asked.phase == 'blocked' then
  local entry = string.sub(redis.sha1hex(args.request), 1, #asked.entry)
  local pending = string.gsub(call('HGET', key.waiting(g.id), asked.entry), asked.entry, entry, 1)
  call('HDEL', key.waiting(g.id), asked.entry)
  call('HSET', key.waiting(g.id), entry, pending)
  changed(g, asked).entry = entry
end
for _, name in ipairs(args.kept) do
  local j = load_job(g, name)
  if j.phase == 'idle' and j.unmet == 0 then make_ready(g, j) end
  -- It failed before all its dependants were known.
  if j.phase == 'failed' and not (j.fallback or j.optional) then
    local freed, held = release_after_failure(g, j)
    if held or not freed then
      g.failures = g.failures + call('SADD', key.failures(g.id), name)
    else
      clear_failure(g, name)
    end
  end
end
for _, name in ipairs(args.dealt_with) do clear_failure(g, name) end
if owner and (args.heeds or args.job == 'answer' or (args.job == 'plan' and not args.draft)) then
  g.messages_heeded = owner.messages_read or g.messages_heeded
end
if args.cause == 'revise' or (g.messages_heeded or 0) >= (g.messages_offered or 0) then stop_heeding(g) end
if args.cause == 'replan' and added + #args.steps + #args.remove + #args.dealt_with > 0 then
  g.replans = g.replans + 1
  count('replans')
end
if owner and owner.phase == 'running' and not args.keep_lease then move(g, owner, 'completed') end

-- An answer to the old plan, and a replan with nothing left to repair, are no longer wanted.
local answer, replan = load_job(g, 'answer'), load_job(g, 'replan')
if is_open(answer) then move(g, answer, 'skipped') end
if is_open(replan) and g.failures == 0 and not g.heeding then move(g, replan, 'skipped') end
update_status(g)
return commit()
