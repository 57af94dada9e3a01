-- Record a model's reply (ARGV[2]), and settle its reservation against what it really used.
local g, j = owned()
if not j then return refuse('lost') end
if already_appended(j) then return commit() end
even_if_full()
append(g, j, ARGV[2])
j.crashes, j.outages = nil, nil
local used = args.usage
release_reservation(g, j)
spend(g, {calls = 1, tokens = used.prompt_tokens + used.completion_tokens, cost = used.cost or 0}, 1)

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
count('model_calls')
for _, kind in ipairs({'prompt', 'completion', 'cached'}) do count('tokens:' .. kind, used[kind .. '_tokens']) end
if used.cost then count('cost:' .. (used.currency or ''), used.cost) end
return commit()
