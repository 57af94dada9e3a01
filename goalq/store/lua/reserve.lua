-- Set aside the most that a model call can cost. Replies with the completion tokens that it may use.
local g, j = owned()
if not j then return refuse('lost') end
if is_over(g) then return refuse('ended') end
if j.claimed_at <= (g.quotes_removed or 0) then return refuse('erased') end
if (g.messages or 0) > args.messages then return refuse('unread') end
release_reservation(g, j)

local prompt_cost = args.prompt_tokens * args.prompt_price
-- The completion tokens that the caps of a goal or a batch leave room for, and the tightest cap.
local function room_under(caps, tokens, cost)
  local room, tightest = math.huge, nil
  local function limit(name, left)
    if left < room then room, tightest = left, name end
  end
  if caps.max_tokens then limit('max_tokens', caps.max_tokens - tokens - args.prompt_tokens) end
  if caps.max_cost then
    local money = caps.max_cost - cost - prompt_cost
    if money < 0 then limit('max_cost', -1) end
    if args.completion_price > 0 then limit('max_cost', math.floor(money / args.completion_price)) end
  end
  return room, tightest
end

local room, tightest = room_under(g, g.spent.tokens, g.spent.cost)
if g.max_model_calls and g.spent.calls >= g.max_model_calls then room, tightest = -math.huge, 'max_model_calls' end
-- Open calls give back what they do not use, so wait for them rather than squeeze this one.
if g.reservations > 0 and room < args.comfortable then return refuse('busy') end
if room < args.least then return refuse('exhausted', tightest) end

local b = batch_of(g)
if b then
  -- Refuse the call, and have the rows that have not started end with the same error.
  -- Those under way go on as far as they can. `cap` names the one that is used up.
  local function stop_batch(code, message, cap)
    even_if_full()
    if not b.error then b.error_code, b.error, b.spent_limit = code, message, cap end
    return commit({refused = 'batch', detail = {code, message}})
  end
  if b.max_cost and not args.currency then
    return stop_batch('unknown_price', "The batch's max_cost cannot be enforced, because the model's price " ..
      'is unknown. Set prices in its [models] table of goalq.toml, and retry the batch.')
  end
  local shared, cap = room_under(b, b.totals.spent_tokens or 0, b.totals.spent_cost or 0)
  if (b.totals.reservations or 0) > 0 and shared < args.comfortable then return refuse('busy') end
  if shared < args.least then
    return stop_batch('budget_exhausted', "The batch's " .. cap .. ' of ' .. b[cap] ..
      ' does not cover the next model call. Retry the batch with a larger one to go on.', cap)
  end
  if shared < room then room, tightest = shared, cap end
end

even_if_full()
g.messages_read, j.messages_read = g.messages, g.messages
local granted = tightest and math.min(room, args.wanted) or nil
j.calling = args.model
j.reserved = {
  calls = 1,
  tokens = args.prompt_tokens + (granted or args.wanted),
  cost = prompt_cost + (granted or args.wanted) * args.completion_price,
}
if g.drafting then
  -- What the call is taken to have used, if the whole plan has no place for its step.
  j.estimate = {model_calls = 1, prompt_tokens = args.prompt_tokens, completion_tokens = 0, cached_tokens = 0,
                cost = args.currency and prompt_cost, currency = args.currency, estimated = true}
end
spend(g, j.reserved, 1)
g.reservations = g.reservations + 1
return commit({granted = granted})
