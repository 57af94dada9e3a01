-- `g.spent` is what budgets are checked against: settled calls, plus the most that open ones can cost.

local function spend(g, amounts, sign)
  for name, amount in pairs(amounts) do g.spent[name] = g.spent[name] + sign * amount end
end

local function release_reservation(g, j)
  if not j.reserved then return end
  spend(g, j.reserved, -1)
  j.reserved, j.estimate, j.calling, g.reservations = nil, nil, nil, g.reservations - 1
end

local function add_usage(g, j, used, model)
  for _, holder in ipairs({g, j}) do
    local total = holder.usage or {cost = 0, currency = used.currency}
    for _, name in ipairs({'model_calls', 'prompt_tokens', 'completion_tokens', 'cached_tokens'}) do
      total[name] = (total[name] or 0) + used[name]
    end
    -- A sum with a part missing, or in two currencies, would be a wrong figure.
    if total.cost and used.cost and total.currency == used.currency then
      total.cost = total.cost + used.cost
    else
      total.cost, total.currency = nil, nil
    end
    total.estimated = total.estimated or used.estimated
    holder.usage = total
  end
  local calls = math.max(used.model_calls, 1)
  local amounts = {
    model_calls = used.model_calls, ['cost:' .. (used.currency or '')] = used.cost,
    unpriced_calls = not used.cost and calls or nil, estimated_calls = used.estimated and calls or nil,
  }
  count('model_calls', used.model_calls)
  for _, kind in ipairs({'prompt', 'completion', 'cached'}) do
    local tokens = used[kind .. '_tokens']
    amounts[kind .. '_tokens'] = tokens
    if tokens > 0 then count('tokens:' .. kind, tokens) end
  end
  if used.cost then count('cost:' .. (used.currency or ''), used.cost) end
  total_call(g, model or '', amounts)
end
