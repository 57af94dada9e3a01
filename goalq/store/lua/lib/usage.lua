-- Daily totals, which outlive goals: see usage.py. A change reads its rows with one command, and writes them
-- with another.

local DAY, DAYS_KEPT = 86400000, 400

local function totals_of(tenant, day) return key.usage(int(day) .. ':' .. tenant) end

local function row_plus(stored, amounts, sign)
  local row = stored and cjson.decode(stored) or {}
  for name, amount in pairs(amounts) do
    local sum = (row[name] or 0) + sign * amount
    row[name] = sum ~= 0 and sum or nil
  end
  return cjson.encode(row)
end

-- Add `amounts` to the rows of the day of `time`, or with a `sign` of -1 take them out again.
-- A new row that its group has no room for is replaced in `rows` by the group's `(other)`.
local function add_to_totals(g, time, rows, amounts, sign)
  local day, words = math.floor(time / DAY), {}
  local name, is_new = totals_of(g.tenant, day), false
  for index, stored in ipairs(call('HMGET', name, unpack(rows))) do
    local group = not stored and string.match(rows[index], '^[^\n]*\n')
    if group and (sign < 0 or call('HINCRBY', name, '#' .. group, 1) > (g.max_values or 1000)) then
      rows[index] = group .. (sign < 0 and '(erased)' or '(other)')
      stored = call('HGET', name, rows[index])
    end
    is_new = is_new or not stored
    words[#words + 1], words[#words + 2] = rows[index], row_plus(stored, amounts, sign)
  end
  call('HSET', name, unpack(words))
  if is_new then call('PEXPIREAT', name, int((day + DAYS_KEPT) * DAY)) end
end

local function rows_of(g, models)
  local rows = {'day\n', unpack(g.totalled or {})}
  if g.template then rows[#rows + 1] = 'template\n' .. g.template end
  for model in pairs(models) do rows[#rows + 1] = 'model\n' .. model end
  return rows
end

-- Index the goal under a cause or a tool. `metadata_index.mark` makes the same tag.
local function mark(g, row)
  local tag = string.sub(redis.sha1hex(g.tenant .. '\n' .. row), 1, 14)
  g.marks = g.marks or {}
  if not g.marks[tag] then call('ZADD', key.tagged(string.sub(tag, 1, 3)), 0, string.sub(tag, 4) .. g.rank) end
  g.marks[tag] = true
  return tag
end

local function total_call(g, model, amounts)
  g.models = g.models or {}
  g.models[model] = true
  add_to_totals(g, now, rows_of(g, {[model] = true}), amounts, 1)
end

local function total_tool_error(g, tool)
  add_to_totals(g, now, {'tool\n' .. tool}, {errors = 1}, 1)
  mark(g, 'tool\n' .. tool)
  count('tool_errors:' .. tool)
end

-- An outcome counts on the day of submission, by which goals are listed.
local function total_outcome(g, outcome)
  local rows, tag = rows_of(g, g.models or {[''] = true}), nil
  local cause = outcome == 'failed' and g.error_code or outcome == 'partial' and (g.cause or 'step_failed')
  if cause then
    rows[#rows + 1], tag = 'cause\n' .. cause, mark(g, 'cause\n' .. cause)
    count('causes:' .. outcome .. ':' .. cause)
  end
  add_to_totals(g, g.created, rows, {[outcome] = 1}, 1)
  g.outcome = {name = outcome, rows = rows, tag = tag}
end

-- A goal that is retried counts with its last outcome alone.
local function withdraw_outcome(g)
  local outcome = g.outcome
  if not outcome then return end
  add_to_totals(g, g.created, outcome.rows, {[outcome.name] = 1}, -1)
  if outcome.tag then
    remove_tags(g.rank, outcome.tag)
    g.marks[outcome.tag] = nil
  end
  g.outcome = nil
end
