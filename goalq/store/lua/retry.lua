-- Go on from where a goal failed, was cancelled or waits for its provider, with `args.budgets` raised.
-- `args.steps` (definitions in ARGV[2] onward) are done again from the start. An undo that asks a person,
-- in `args.undo_entry`, is given up.
local g = load_goal(args.goal)
if not g then return refuse('missing') end
if g.last_request == args.request then return commit() end
if g.undoing and (load_job(g, 'undo') or {}).entry ~= (args.undo_entry or '') then return refuse('undoing') end
if args.version ~= g.version or args.undone ~= (g.undone or 0) then return refuse('stale') end
for _, step in ipairs(args.steps) do
  if load_job(g, step.job).phase == 'running' then return refuse('running', step.job) end
end
for _, name in ipairs(args.remove) do
  if load_job(g, name).phase == 'running' then return refuse('running', name) end
end
local stalled = g.error ~= nil or #args.steps > 0 or args.awaits_provider
if not stalled and (FINAL[g.status] or next(args.budgets) == nil) then return refuse('nothing', g.status) end

even_if_full()
g.last_request = args.request
keep_secrets(g)
for name, value in pairs(args.budgets) do g[name] = value end
if g.deadline_seconds and (args.budgets.deadline_seconds or now >= g.deadline) then
  g.deadline = now + math.ceil(g.deadline_seconds * 1000)
end
if FINAL[g.status] or g.undoing then
  call('HDEL', key.goal(g.id), 'answer')
  g.missing, g.cause = nil, nil
  withdraw_outcome(g)
end
if FINAL[g.status] then reopen(g) end
if g.undoing then move(g, load_job(g, 'undo'), 'skipped') end
set_timer(g, nil, g.deadline)
g.undoing, g.undo_started, g.undo_requested, g.redone = nil, nil, nil, g.undone
g.error, g.error_code, g.ending, g.ending_cursor = nil, nil, nil, nil

-- The person has seen these calls fail, and asks for them again.
for _, field in ipairs(args.forgive) do forgive_effect(g, field) end
if #args.steps > 0 then write_steps(g, 'retry') end
log_decision(g)

for _, name in ipairs({'plan', 'replan', 'answer'}) do
  local j = load_job(g, name)
  local outdated = (name == 'replan' and g.failures == 0) or (name == 'answer' and #args.steps > 0)
  if j and outdated then
    move(g, j, 'skipped')
  elseif j and name == 'plan' and j.phase == 'failed' then
    start_job(g, 'plan')
  elseif j then
    resume(g, j)
  end
end
g.resume_cursor = '0'
resume_steps(g)
update_status(g)
return commit()
