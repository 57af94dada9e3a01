-- Loading batches. Each row is an ordinary goal, and users' data is in the rows' own keys alone.

local loaded_batches, batch_order = {}, {}

local function batch_name(b) return b.tenant .. '\n' .. b.id end

local function track_batch(b)
  loaded_batches[batch_name(b)], batch_order[#batch_order + 1] = b, b
  return b
end

local function load_batch(name)
  if loaded_batches[name] then return loaded_batches[name] end
  local state = call('GET', key.batch(name))
  return state and track_batch(cjson.decode(state)) or nil
end

local function batch_of(g) return g.batch and load_batch(g.tenant .. '\n' .. g.batch) end

-- Rows arrive in order, so one that is sent again, even after its goal was erased, is not the next.
local function is_next_row(tenant, row)
  local b = load_batch(tenant .. '\n' .. row.batch)
  return b and not b.cancelled and row.number == b.submitted + 1
end

local function add_row(g, row)
  g.batch, g.row = row.batch, row.number
  call('HSET', key.goal(g.id), 'row', row.columns)
  local b = batch_of(g)
  b.submitted, b.added, b.keep = row.number, now, math.max(b.keep, g.keep)
end

-- Replace the limits in `limits`, and take away those in `removed`. A cap that is raised is no longer used up.
local function set_limits(b, limits, removed)
  local spent, cap = b.spent_limit, b.spent_limit and b[b.spent_limit]
  for name, value in pairs(limits) do b[name] = value end
  for _, name in ipairs(removed or {}) do b[name] = nil end
  if spent and (b[spent] or math.huge) > cap then
    b.spent_limit = nil
    if not b.cancelled then b.error, b.error_code = nil, nil end
  end
end

local function queue_row(g, j)
  g.held_jobs = g.held_jobs or {}
  table.insert(g.held_jobs, j.name)
  call('ZADD', key.batch_queue(batch_name(batch_of(g))), g.row, int(g.row))
end
