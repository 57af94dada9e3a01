-- Keeping batches' totals, and starting their rows as room comes free.
--
-- A batch's `totals` are the sum of what each row has in `g.counted`. `commit` brings both up to date,
-- so no other script needs to know of batches. The next sweep goes on with any work that is left.

local function settle_batches()
  for _, g in ipairs(load_order) do batch_of(g) end
  -- The functions are nested, so that a script which meets no batch does not spend time on making them.
  if #batch_order == 0 then return end
  local LETTERS = {queued = 'q', running = 'r', waiting = 'w', completed = 'c', failed = 'f', cancelled = 'x'}

  local function total(b, name) return b.totals[name] or 0 end

  local function row_status(g)
    if FINAL[g.status] or g.status == 'waiting' then return g.status end
    return (g.admitted or g.resting or g.undoing) and 'running' or 'queued'
  end

  local function share_of(g, status)
    local used, share = g.usage or {cost = 0}, {}
    local amounts = {
      [status] = 1,
      partial = is_partial(g, status) and 1,
      active = status == 'running' and (g.admitted or g.undoing) and g.busy > (g.dormant or 0) and 1,
      reservations = not loaded[g.id].deleted and g.reservations,
      spent_tokens = g.spent.tokens, spent_cost = g.spent.cost,
      model_calls = used.model_calls, prompt_tokens = used.prompt_tokens, cached_tokens = used.cached_tokens,
      completion_tokens = used.completion_tokens, cost = used.cost,
      unpriced = not used.cost and 1, estimated = used.estimated and 1,
    }
    for name, amount in pairs(amounts) do
      if amount and amount ~= 0 then share[name] = amount end
    end
    return share
  end

  local function recount(b, g)
    if FINAL[g.status] then g.admitted, g.resting, g.held_jobs = nil, nil, nil end
    -- A row that only waits gives up its room, and queues for it again when it wakes.
    if g.admitted and g.busy <= (g.dormant or 0) then g.admitted, g.resting = nil, true end
    local status = row_status(g)
    local before, after = g.counted or {}, share_of(g, status)
    for name, amount in pairs(before) do b.totals[name] = total(b, name) - amount end
    for name, amount in pairs(after) do b.totals[name] = total(b, name) + amount end
    g.counted = after
    -- If a person reopens this row, its stopped batch must not end it again at once, and so undo its writes.
    if before.completed or before.failed or before.cancelled then g.outlasts_batch = b.error and true or nil end
    if not before[status] then call('SETRANGE', key.batch_rows(batch_name(b)), int(g.row - 1), LETTERS[status]) end
    if before.queued ~= after.queued then
      local left = call('HINCRBY', key.queued_rows(), g.tenant, after.queued or -1)
      if left <= 0 then call('HDEL', key.queued_rows(), g.tenant) end
    end
    local currency = g.usage and g.usage.currency
    -- A sum in two currencies would be a wrong figure.
    if currency then b.currency = (b.currency or currency) == currency and currency or '' end
  end

  local function admit(g)
    if g.deadline_seconds then
      g.deadline = g.resting and g.deadline or now + math.ceil(g.deadline_seconds * 1000)
      set_timer(g, nil, g.deadline)
    end
    g.admitted, g.resting = now, nil
    for _, name in ipairs(g.held_jobs) do
      local j = load_job(g, name)
      if j.phase == 'delayed' then make_ready(g, j) end
    end
    g.held_jobs = nil
  end

  -- Start the queued rows that there is room for, or end those that never started if the batch has stopped.
  -- Returns whether some are left for a later script.
  local function advance(b)
    for _ = 1, SLICE / 4 do
      local full = total(b, 'active') >= b.concurrency
      if full and not b.error then return false end
      local row = call('ZRANGE', key.batch_queue(batch_name(b)), 0, 0)[1]
      if not row then return false end
      local g = load_goal(b.id .. '-' .. row)
      local is_held = g and not is_over(g) and g.held_jobs
      local goes_on = is_held and (not b.error or g.outlasts_batch or (g.resting and not b.cancelled))
      if goes_on and full then return false end
      call('ZREM', key.batch_queue(batch_name(b)), row)
      if is_held then
        if not goes_on then
          g.error_code, g.error = b.error_code, b.error
          end_goal(g, b.cancelled and 'cancelled' or 'failed')
        else
          admit(g)
        end
        recount(b, g)
      end
      if slice_is_done() then break end
    end
    return true
  end

  -- A batch is kept for as long as its last row is.
  local function save_batch(b)
    local name, was_at_rest = batch_name(b), b.at_rest
    local open = total(b, 'queued') + total(b, 'running') + total(b, 'waiting')
    b.at_rest = open == 0 and (b.at_rest or now) or nil
    b.finished = (b.submitted == b.rows or b.cancelled) and b.at_rest or nil
    call('SET', key.batch(name), cjson.encode(b))
    for _, part in ipairs({key.batch(name), key.batch_rows(name), key.batch_work(name), key.batch_key(b.key)}) do
      if b.at_rest then
        call('PEXPIREAT', part, int(math.max(b.at_rest, b.added) + b.keep))
      elseif was_at_rest then
        call('PERSIST', part)
      end
    end
  end

  for _, g in ipairs(load_order) do
    local b = batch_of(g)
    if b then recount(b, g) end
  end
  for _, b in ipairs(batch_order) do
    local more = advance(b)
    if more ~= (b.due or false) then call(more and 'SADD' or 'SREM', key.batches_due(), batch_name(b)) end
    b.due = more or nil
    save_batch(b)
  end
end
