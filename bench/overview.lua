-- Copy the ended goal `args.id` as the goals `args.first` to `args.last`, spread over `args.days`, and total
-- each with the store's own functions.
local state, spec = unpack(call('HMGET', key.goal(args.id), 'state', 'spec'))
local FAILURES = {'step_failed', 'budget_exhausted', 'cannot_plan', 'deadline_exceeded', 'needs_information'}
local SHORTFALLS, TOOLS = {'write_failed', 'expect_unmet', 'step_failed'}, {'search', 'refund', 'fetch', 'send_email'}
local function skewed(list) return list[math.ceil(#list * math.random() ^ 2)] or list[1] end
local today = now
math.randomseed(args.first)
for number = args.first, args.last do
  local g, draw = cjson.decode(state), math.random()
  local outcome = draw < 0.08 and 'failed' or draw < 0.2 and 'partial' or draw < 0.22 and 'cancelled' or 'completed'
  now = today - math.floor((args.days - 1) * DAY * math.random() ^ 1.3)
  g.id, g.created, g.finished, g.models, g.marks = 'copy' .. number, now, now + 900, nil, nil
  g.rank, g.status = int(now) .. '000:' .. g.id, outcome == 'partial' and 'completed' or outcome
  g.error_code, g.cause = skewed(FAILURES), skewed(SHORTFALLS)
  g.totalled = {'metadata.customer\ncustomer ' .. int(args.customers * math.random() ^ 2)}
  total_call(g, 'scripted', {model_calls = 2, prompt_tokens = 1800, completion_tokens = 200, ['cost:USD'] = 0.0042})
  if draw < 0.15 then total_tool_error(g, skewed(TOOLS)) end
  total_outcome(g, outcome)
  call('HSET', key.goal(g.id), 'state', cjson.encode(g), 'spec', spec)
  for _, name in ipairs({'all', g.status, outcome}) do call('ZADD', listing(g, name), 0, g.rank) end
end
