-- Set aside the most that a model call can cost. Replies with the completion tokens that it may use.
local g, j = owned()
if not j then return refuse('lost') end
if is_over(g) then return refuse('ended') end
if (g.messages or 0) > args.messages then return refuse('unread') end
release_reservation(g, j)

local room, tightest = math.huge, nil
local function limit(name, tokens)
  if tokens < room then room, tightest = tokens, name end
end
local prompt_cost = args.prompt_tokens * args.prompt_price
if g.max_tokens then limit('max_tokens', g.max_tokens - g.spent.tokens - args.prompt_tokens) end
if g.max_cost then
  local money = g.max_cost - g.spent.cost - prompt_cost
  if money < 0 then limit('max_cost', -1) end
  if args.completion_price > 0 then limit('max_cost', math.floor(money / args.completion_price)) end
end
if g.max_model_calls and g.spent.calls >= g.max_model_calls then limit('max_model_calls', -math.huge) end
-- Open calls give back what they do not use, so wait for them rather than squeeze this one.
if g.reservations > 0 and room < args.comfortable then return refuse('busy') end
if room < args.least then return refuse('exhausted', tightest) end

even_if_full()
g.messages_read = g.messages
local granted = tightest and math.min(room, args.wanted) or nil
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
