-- Many new steps are written in slices under keys of their request, which expire if its sender dies.
-- `args.staged` has the version and size of the plan that they were prepared for.

local STAGED_SECONDS = 600

local function staged(own) return key.staged(args.request .. ':' .. own) end
local function staged_parts(g) return {key.jobs(g.id), key.steps(g.id), key.edges(g.id), key.parked(g.id)} end

local function describe_step(j, step)
  j.queue, j.optional, j.fallback, j.parent = step.queue, step.optional, step.fallback, step.parent
end

-- Whether `count` steps are staged, for the plan as it is now. A Redis that restarted may have lost a slice.
local function is_staged(g, count)
  local unchanged = g.version == args.staged.version and g.steps == args.staged.steps
  return unchanged and call('HLEN', staged(key.steps(g.id))) == count
end

-- Only the smaller of the two keys is copied.
local function merge_staged(own, is_sorted_set)
  local from, to, size = staged(own), own, is_sorted_set and 'ZCARD' or 'HLEN'
  if call(size, from) > call(size, to) then from, to = to, from end
  if is_sorted_set then
    local words = call('ZRANGE', from, 0, -1, 'WITHSCORES')
    for index = 1, #words, 2 do call('ZADD', to, words[index + 1], words[index]) end
  else
    set_fields(to, call('HGETALL', from))
  end
  call('UNLINK', from)
  if to ~= own then call('RENAME', to, own) end
  call('PERSIST', own)
end

-- Make the staged steps part of the plan. Those that are ready are parked, and later scripts offer them.
local function adopt_staged(g, cause)
  for _, own in ipairs(staged_parts(g)) do
    merge_staged(own, own == key.parked(g.id))
    call('SREM', key.references(g.id), cjson.encode({'UNLINK', staged(own)}))
  end
  local added = args.staged.added
  note_origin(g, new_job('s:' .. added[1]), cause)
  reset_answer(g)
  g.steps, g.idle, g.unparking = g.steps + #added, g.idle + #added, true
  reach(STEPS_PER_SCRIPT)
end
