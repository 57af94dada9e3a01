-- Dependencies. Each step counts its unmet ones, and keeps an edge to each step that waits for it.
-- An edge names the revision of its target, so replacing a step retires its old edges at no cost.

-- Each message of a chain holds all the rest of it, so a deep window would make every step dearer.
local WINDOW, DEPTH = 64, 12

local function edges_of(g, name)
  local cache = loaded[g.id].edges
  if not cache[name] then
    local stored = call('HGET', key.edges(g.id), name)
    cache[name] = stored and cjson.decode(stored) or {}
  end
  return cache[name]
end

local function edges_to_change(g, name)
  local edges = edges_of(g, name)
  loaded[g.id].changed_edges[name] = edges
  return edges
end

local function target_of(g, edge)
  local target = load_job(g, edge.to)
  return target.revision == edge.revision and target.phase ~= 'skipped' and target or nil
end

local function meet(g, j, edge, target)
  edges_to_change(g, j.name)
  edge.met = true
  if not target then return end
  changed(g, target).unmet = target.unmet - 1
  if target.unmet == 0 and target.phase == 'idle' then make_ready(g, target) end
end

-- An edge whose `soft` is 'join' goes on without a skipped step, but not without a failed one.
local function goes_on_without(j, edge) return j.optional or edge.soft == true end

local function awaits_replan(g, name) return g.failures > 0 and call('SISMEMBER', key.failures(g.id), name) == 1 end

-- Whether `target` is skipped along with `j`. A soft dependant goes on, and so does the parent of a child step.
local function shares_branch(j, target, soft) return not soft and j.parent ~= target.name end

local function rule_out(g, j, cause)
  move(g, j, 'not_taken', nil, {reason = 'The condition of step ' .. cause .. ' is false.'})
  j.skipped_by, g.ruled_out = cause, (g.ruled_out or 0) + 1
  if #edges_of(g, j.name) > 0 then table.insert(g.releasing, j.name) end
end

-- Returns false if the script had to stop before the last dependant.
local function follow_edges(g, j)
  for _, edge in ipairs(edges_of(g, j.name)) do
    if not edge.met and (j.phase ~= 'failed' or goes_on_without(j, edge)) then
      if not may_reach_more() then return false end
      reach(1)
      local target = target_of(g, edge)
      local skips = j.phase == 'not_taken' and target and target.phase ~= 'not_taken'
      if skips and shares_branch(j, target, edge.soft) then rule_out(g, target, j.skipped_by) end
      meet(g, j, edge, target)
    end
  end
  return true
end

-- Let go of the dependants of each step in `g.releasing`, or skip them if that step was not taken.
local function release_dependants(g)
  local names = g.releasing
  while names[1] do
    local place = #names
    local j = load_job(g, names[place])
    local is_done = j.phase == 'not_taken' or (j.phase == 'failed' and not j.fallback)
      or (j.phase == 'completed' and not awaits_replan(g, j.name))
    if is_done and not follow_edges(g, j) then return end
    table.remove(names, place)
  end
  g.releasing = nil
end

-- `j` has ended, so the steps that wait for it may go on.
local function release(g, j)
  g.releasing = g.releasing or {}
  table.insert(g.releasing, j.name)
  release_dependants(g)
end

-- Let go of the steps that can do without the failed `j`. Returns whether any goes on, and whether any is held.
local function release_after_failure(g, j)
  local found = {}
  for _, edge in ipairs(edges_of(g, j.name)) do
    local kind = goes_on_without(j, edge) and 'freed' or 'held'
    found[kind] = found[kind] or target_of(g, edge) ~= nil
  end
  release(g, j)
  return found.freed, found.held
end

-- Skip `first` and the steps that depend on it, because the condition of the step `cause` is false.
local function skip_branch(g, first, cause)
  g.releasing = g.releasing or {}
  rule_out(g, first, cause)
  release_dependants(g)
end

-- `j` will run again, so the steps that went on without it and have not started wait once more.
local function count_up(g, j)
  local gone_on = false
  for _, edge in ipairs(edges_of(g, j.name)) do
    local target = edge.met and target_of(g, edge)
    if target and target.started_at then
      gone_on = true
    elseif target then
      edges_to_change(g, j.name)
      edge.met = nil
      changed(g, target).unmet = target.unmet + 1
      if is_open(target) then move(g, target, 'idle') end
    end
  end
  if j.excused and not gone_on then g.partial = g.partial - 1 end
  j.excused = nil
end

local function clear_failure(g, name)
  if g.failures == 0 or call('SREM', key.failures(g.id), name) == 0 then return end
  g.failures = g.failures - 1
  local j = load_job(g, name)
  if j.phase == 'completed' then release(g, j) end
end

local function connect(g, j, needs, soft)
  for _, name in ipairs(needs or {}) do
    local needed = load_job(g, name)
    if needed.phase == 'not_taken' then
      table.insert(edges_to_change(g, name), {to = j.name, revision = j.revision, soft = soft, met = true})
      if shares_branch(needed, j, soft) then j.skipped_by = needed.skipped_by end
    elseif needed.phase ~= 'completed' or awaits_replan(g, name) then
      local met = needed.phase == 'failed' and not needed.fallback and goes_on_without(needed, {soft = soft}) or nil
      local edges = edges_to_change(g, name)
      edges[#edges + 1] = {to = j.name, revision = j.revision, soft = soft, met = met}
      if not met then
        j.unmet = j.unmet + 1
      elseif not needed.excused then
        changed(g, needed).excused, g.partial = true, g.partial + 1
      end
    end
  end
end

-- Add or replace `args.steps`, whose definitions are ARGV[2] onward, and skip `args.remove`.
local function write_steps(g, cause)
  local change = {cause = cause, for_answer = args.job == 'answer' or nil}
  change.added = args.staged and args.staged.added
  local function note(list, name)
    change[list] = change[list] or {}
    table.insert(change[list], string.sub(name, 3))
  end
  for _, step in ipairs(args.steps) do note(load_job(g, step.job) and 'replaced' or 'added', step.job) end
  for _, name in ipairs(args.remove) do note('removed', name) end
  for _, name in ipairs(args.dealt_with) do note('dealt_with', name) end
  -- A first plan that arrives in parts is one version.
  if cause ~= 'plan' or g.version == 0 or change.replaced or change.removed then g.version = g.version + 1 end
  change.version = g.version
  emit(g, 'plan.changed', nil, cjson.encode(change))
  if args.staged then adopt_staged(g, cause) end

  local function discard_result(j)
    if j.phase == 'completed' then g.completed = g.completed - call('HDEL', key.results(g.id), j.name) end
  end
  for _, name in ipairs(args.remove) do
    keep_replaced(g, load_job(g, name), cause)
    discard_result(load_job(g, name))
    move(g, load_job(g, name), 'skipped')
    clear_failure(g, name)
  end
  local written, definitions = {}, {}
  for index, step in ipairs(args.steps) do
    local j = job_or_new(g, step.job)
    if j.phase == 'new' then g.steps, loaded[g.id].edges[j.name] = g.steps + 1, {} end
    -- A step that rewrites itself, to wait for its children, is still on the same attempt.
    local since = j.name == args.job and {j.ready_at, j.started_at}
    note_origin(g, j, cause, step.copied)
    discard_result(j)
    if cause == 'plan' and j.error_code then
      call('HDEL', key.errors(g.id), j.name)
      j.error_code = nil
    end
    move(g, j, 'idle')
    start_over(j)
    if since then j.ready_at, j.started_at, j.resuming = since[1], since[2], true end
    j.order, j.revision, j.unmet = j.order or g.steps, g.version, step.unmet or 0
    describe_step(j, step)
    definitions[2 * index - 1], definitions[2 * index] = j.name, ARGV[index + 1]
    clear_failure(g, j.name)
    written[index] = j
  end
  set_fields(key.steps(g.id), definitions)
  for _, j in ipairs(written) do count_up(g, j) end
  -- A step that was never part of the plan does not make the goal partial.
  for _, name in ipairs(cause == 'plan' and args.remove or {}) do count_up(g, load_job(g, name)) end
  -- Steps that become ready together are offered in the order of their edges.
  for _, index in ipairs(args.longest_first) do
    connect(g, written[index], args.steps[index].needs)
    connect(g, written[index], args.steps[index].soft_needs, true)
    connect(g, written[index], args.steps[index].joins, 'join')
  end
  for _, j in ipairs(written) do
    if j.skipped_by and j.phase == 'idle' then skip_branch(g, j, j.skipped_by) end
  end
  for _, index in ipairs(args.longest_first) do
    local j = written[index]
    if j.unmet == 0 and j.phase == 'idle' then make_ready(g, j) end
  end
end

-- Grow a window from ready steps: add each uncarried step whose unmet dependencies are all inside.
local function grow_window(g, sources)
  local window, needs, depth, looked_at = {}, {}, {}, 0
  for index, j in ipairs(sources) do window[index] = {job = j.name, queue = queue_of(g, j)} end
  if not is_step(sources[1]) then return window end
  local index = 1
  while window[index] and #window < WINDOW and (depth[index] or 1) < DEPTH do
    for _, edge in ipairs(edges_of(g, window[index].job)) do
      if #window == WINDOW or looked_at == STEPS_PER_SCRIPT then break end
      if not (edge.met or needs[edge.to]) then looked_at = looked_at + 1 end
      local target = not edge.met and target_of(g, edge)
      if target and target.phase == 'idle' then
        local inside = needs[edge.to] or {}
        needs[edge.to], inside[#inside + 1] = inside, window[index].job
        if #inside == target.unmet and not carrier_level(g, target) then
          window[#window + 1] = {job = edge.to, queue = queue_of(g, target), needs = inside}
          depth[#window] = (depth[index] or 1) + 1
        end
      end
    end
    index = index + 1
  end
  return window
end
