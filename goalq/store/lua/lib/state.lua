-- Loading goals and jobs. A script changes them as tables, and `commit` writes them back.
--
-- ARGV[1] holds the script's arguments, as JSON of our own making. The rest of ARGV is users' data,
-- which is never decoded here: cjson would mangle large integers and empty lists.

local call, ARGV = redis.call, ARGV
local args, more_follow = cjson.decode(ARGV[1]), false
local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local FINAL = {completed = true, failed = true, cancelled = true}

local function int(number) return string.format('%.0f', number) end

-- A job is 'plan', 'replan', 'answer', 'undo', 'notice:<n>', or 's:' and a step's id.
local function is_step(j) return string.sub(j.name, 1, 2) == 's:' end
local function is_notice(j) return string.sub(j.name, 1, 7) == 'notice:' end
local function step_id(j) return is_step(j) and string.sub(j.name, 3) or '' end

-- A goal is over once its end has begun. It gets its final status later if it is large, or has writes to undo.
local function is_over(g) return FINAL[g.status] or g.ending or g.undoing end
local function is_undoing(g, j) return g.undoing and j.name == 'undo' end

local loaded, load_order = {}, {}

-- Work that grows with a goal or with the number of goals stops after this many records, and a later
-- script goes on with it. Redis serves nobody else while a script runs.
local SLICE, records_read = 64, 0
local function slice_is_done() return records_read >= SLICE end

-- A change that reaches many steps of a goal stops after this many. See `continue_changes`.
local STEPS_PER_SCRIPT, steps_reached = 256, 0
local function may_reach_more() return steps_reached < STEPS_PER_SCRIPT end
local function reach(steps) steps_reached = steps_reached + steps end

local function track(g)
  loaded[g.id] = {goal = g, jobs = {}, changed = {}, edges = {}, changed_edges = {}, canvases = {}}
  load_order[#load_order + 1] = g
  return g
end

local function load_goal(id)
  if loaded[id] then return loaded[id].goal end
  records_read = records_read + 1
  local state = call('HGET', key.goal(id), 'state')
  return state and track(cjson.decode(state)) or nil
end

local function load_job(g, name)
  local jobs = loaded[g.id].jobs
  if jobs[name] == nil then
    records_read = records_read + 1
    local state = call('HGET', key.jobs(g.id), name)
    jobs[name] = state and cjson.decode(state)
  end
  return jobs[name] or nil
end

-- Lua's stack holds only so many arguments of one command.
local MOST_ARGUMENTS = 1000

-- Load many jobs with few commands.
local function preload_jobs(g, names)
  local jobs = loaded[g.id].jobs
  for first = 1, #names, MOST_ARGUMENTS do
    local states = call('HMGET', key.jobs(g.id), unpack(names, first, math.min(first + MOST_ARGUMENTS - 1, #names)))
    for index, state in ipairs(states) do
      local name = names[first + index - 1]
      if jobs[name] == nil then jobs[name] = state and cjson.decode(state) end
    end
  end
  records_read = records_read + #names
end

-- `words` holds fields and values in turn.
local function set_fields(name, words)
  for first = 1, #words, MOST_ARGUMENTS do
    call('HSET', name, unpack(words, first, math.min(first + MOST_ARGUMENTS - 1, #words)))
  end
end

local function changed(g, j)
  loaded[g.id].jobs[j.name] = j
  loaded[g.id].changed[j.name] = j
  return j
end

local function new_job(name)
  return {name = name, phase = 'new', unmet = 0, revision = 0, attempts = 0, length = 0, base = 0}
end

local function job_or_new(g, name) return changed(g, load_job(g, name) or new_job(name)) end

local function in_plan_order(jobs)
  table.sort(jobs, function(a, b) return (a.order or 0) < (b.order or 0) end)
  return jobs
end

-- About one slice of the goal's jobs from `cursor` on, and the next cursor, which is '0' after the last.
local function scan_jobs(g, cursor)
  local page, jobs = call('HSCAN', key.jobs(g.id), cursor, 'COUNT', SLICE), {}
  local known = loaded[g.id].jobs
  for index = 1, #page[2], 2 do
    local name = page[2][index]
    known[name] = known[name] or cjson.decode(page[2][index + 1])
    jobs[#jobs + 1] = known[name]
  end
  records_read = records_read + #jobs
  return in_plan_order(jobs), page[1]
end

-- The fence: the goal and job of `args`, if the caller's token still holds the lease.
local function owned()
  local g = load_goal(args.goal)
  local j = g and load_job(g, args.job)
  if j and j.token == args.token then return g, changed(g, j) end
end

local function refuse(reason, detail)
  return {cjson.encode({refused = reason, detail = detail})}
end

-- A full Redis refuses a script only at its first write, and never for a deletion. Starting with one
-- lets accepted goals record what has already happened.
local may_write = false
local function even_if_full()
  if not may_write then may_write = call('DEL', key.grace('unused')) end
end

local function emit(g, kind, step, data)
  -- A stream ends with its goal, so a step that outlives it adds nothing.
  if FINAL[g.status] then return end
  -- An event's time is in its id. Those of one script share the first one's, since they are one change.
  local held, id = loaded[g.id], '*'
  if held.emitted then
    local time, serial = string.match(held.emitted, '(%d+)%-(%d+)')
    id = time .. '-' .. (serial + 1)
  end
  held.emitted = call('XADD', key.events(g.id), id, 'type', kind, 'step', step or '', 'data', data or '{}')
end

local function count(name, amount)
  call(amount and 'HINCRBYFLOAT' or 'HINCRBY', key.stats(), name, amount or '1')
end

local function append(g, j, entry)
  call('HSET', key.transcript(g.id), int(j.length) .. ':' .. j.name, entry)
  j.length, j.handover = j.length + 1, nil
end

-- Whether this write is a repeat, sent again because its reply was lost.
local function already_appended(j) return j.length > args.index end

local function timer_name(g, j) return g.id .. '\n' .. (j and j.name or '') end

local function set_timer(g, j, at)
  if at then
    call('ZADD', key.timers(), int(at), timer_name(g, j))
  else
    call('ZREM', key.timers(), timer_name(g, j))
  end
end

local function split_timer_name(name) return string.match(name, '^([^\n]*)\n(.*)$') end

local function signal_name(g, name) return g.tenant .. '\n' .. name end

local function is_partial(g, status) return status == 'completed' and (g.partial > 0 or g.missing ~= nil) end

local function listing(g, status) return key.listed(status .. ':' .. g.tenant) end

-- Note a command that removes the goal's data from a shared key, such as 'HDEL', name, field.
-- Erasing the goal runs it.
local function erase_with(g, ...) call('SADD', key.references(g.id), cjson.encode({...})) end
