-- Count what a tool says that it spent. ARGV[2]: the transcript's note of it.
local g, j = owned()
if not j then return refuse('lost') end
if already_appended(j) then return commit() end
even_if_full()
append(g, j, ARGV[2])
local used = args.usage
spend(g, {calls = used.model_calls, tokens = used.prompt_tokens + used.completion_tokens, cost = used.cost or 0}, 1)
add_usage(g, j, used, args.model)
g.tools_report_usage = true

-- No model call may come to notice that the batch's cap is passed. One that is open may still give back.
local b = batch_of(g)
if b and not b.error and (b.totals.reservations or 0) == 0 then
  local spent = {
    max_tokens = (b.totals.spent_tokens or 0) + used.prompt_tokens + used.completion_tokens,
    max_cost = (b.totals.spent_cost or 0) + (used.cost or 0) - 1e-9,
  }
  for cap, amount in pairs(spent) do
    if b[cap] and amount > b[cap] then
      b.error_code, b.spent_limit = 'budget_exhausted', cap
      b.error = 'With what its tools reported, the batch has passed its ' .. cap .. ' of ' .. b[cap] ..
        '. Retry the batch with a larger one to go on.'
    end
  end
end
return commit()
