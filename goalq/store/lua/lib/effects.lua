-- The goal's ledger: an entry for each write and each rejected call. `ledger.py` reads it.
--
-- An entry's field is `<key>:<job>`, then the conversation and the call. Its value is its state, a newline and
-- the call's description. An entry `binds` if the same call would be a repeat: `<key>` counts those of the
-- goal, and `<key>@<digest of job>` those of one job. Earlier releases kept one entry in `<key>:<job>`, whose
-- state is its outcome alone.

local function effect_field(j) return table.concat({args.key .. ':' .. j.name, int(j.base), args.call}, '\n') end
local function own_count(key_and_job)
  return string.match(key_and_job, '^[^:]*') .. '@' .. redis.sha1hex(key_and_job)
end

local function read_effect(g, field)
  local state, description = string.match(call('HGET', key.effects(g.id), field) or '', '^([^\n]+)\n(.*)$')
  if not state then return nil end
  return string.find(state, '^%a') and {outcome = state, binds = true} or cjson.decode(state), description
end

local function save_effect(g, field, entry, description)
  call('HSET', key.effects(g.id), field, cjson.encode(entry) .. '\n' .. description)
end

local function set_binding(g, field, entry, binds)
  if (entry.binds or false) == binds then return end
  entry.binds = binds or nil
  local key_and_job = string.match(field, '^([^\n]*)\n')
  for _, name in ipairs({string.match(field, '^[^:]*'), key_and_job and own_count(key_and_job)}) do
    if call('HINCRBY', key.effects(g.id), name, binds and 1 or -1) <= 0 then call('HDEL', key.effects(g.id), name) end
  end
end

-- Whether an entry binds the call of `args`: one of any step, or one of this step if `args.repeats` is 'own'.
local function is_repeat(g, j)
  if args.repeats ~= 'own' then return call('HEXISTS', key.effects(g.id), args.key) == 1 end
  local own = args.key .. ':' .. j.name
  return call('HEXISTS', key.effects(g.id), own_count(own)) == 1 or (read_effect(g, own) or {}).binds
end

-- Whether the ledger may hold calls under other signatures than their tools now have. A deploy that changes
-- a signature changes the keys, and a ledger with no signatures was written by an older goalq.
local function signatures_differ(g)
  if not g.signatures then return g.has_effects end
  return g.signatures_differ or (g.signatures[args.tool] or args.signature) ~= args.signature
end

-- The entry of the call of `args`, or a new one. A call that an earlier release left open keeps its entry.
local function find_effect(g, j)
  local field, earlier = effect_field(j), args.key .. ':' .. j.name
  local entry = read_effect(g, field)
  if entry then return field, entry end
  entry = read_effect(g, earlier)
  if entry and entry.outcome == 'unknown' then return earlier, entry end
  return field, {}
end

-- Put the entry last in the order.
local function number_effect(g, entry)
  g.writes = (g.writes or 0) + 1
  entry.number, entry.at = g.writes, now
end

-- `g.undoable` counts the entries that an undo has to look at.
local function count_undoable(g, entry)
  local counts = entry.undoable and not entry.undone and (entry.outcome == 'returned' or entry.outcome == 'unknown')
  local total = (g.undoable or 0) + (counts and 1 or 0) - (entry.counted and 1 or 0)
  g.undoable, entry.counted = total > 0 and total or nil, counts or nil
end

local function write_effect(g, field, entry, description)
  local binds = entry.outcome == 'rejected' or (args.effect == 'unsafe' and entry.outcome ~= 'refused')
  if binds or not g.has_effects then
    g.signatures_differ, g.signatures = signatures_differ(g) or nil, g.signatures or {}
  end
  if binds then g.signatures[args.tool] = args.signature end
  set_binding(g, field, entry, binds)
  count_undoable(g, entry)
  save_effect(g, field, entry, description)
  g.has_effects = true
end

local function start_effect(g, j, description)
  local field, entry = find_effect(g, j)
  entry.before, entry.outcome = entry.outcome, 'unknown'
  entry.undoable, entry.queue = args.undoable or nil, j.queue
  number_effect(g, entry)
  write_effect(g, field, entry, description)
end

-- A try that did nothing says nothing of the one before it, and neither does a rejection.
-- Nor does an error, unless a person has looked into that earlier try, as they must for an unsafe call.
local function end_effect(g, j, outcome, description)
  local field, entry = find_effect(g, j)
  if outcome == 'rejected' then
    outcome = entry.outcome ~= 'refused' and entry.outcome or outcome
  elseif outcome == 'refused' or (outcome == 'raised' and args.effect ~= 'unsafe' and entry.before == 'unknown') then
    outcome = entry.before or outcome
  end
  if not entry.outcome or outcome == 'rejected' then number_effect(g, entry) end
  entry.outcome, entry.before, entry.ending = outcome, nil, args.index
  if outcome ~= 'returned' then g.has_failed_writes = true end
  write_effect(g, field, entry, description)
end

local function mark_undone(g, field)
  local entry, description = read_effect(g, field)
  if entry.undone then return end
  g.undone = (g.undone or 0) + 1
  entry.undone, entry.undo_number = true, g.undone
  set_binding(g, field, entry, false)
  count_undoable(g, entry)
  save_effect(g, field, entry, description)
  local step = string.match(field, '^[^:]*:s:([^\n]*)')
  emit(g, 'tool.undone', step, cjson.encode({tool = args.tool, call = args.call}))
end

-- The same call may be made again without approval.
local function forgive_effect(g, field)
  local entry, description = read_effect(g, field)
  if not entry then return end
  set_binding(g, field, entry, false)
  save_effect(g, field, entry, description)
end
