-- The goal's ledger of unsafe and rejected calls, by idempotency key and step.

local function effect_field(j, call_key) return call_key .. ':' .. j.name end

local function read_effect(g, field)
  return string.match(call('HGET', key.effects(g.id), field) or '', '^(%a+)\n(.*)$')
end

-- Whether the ledger may hold calls under other signatures than their tools now have. A deploy that changes
-- a signature changes the keys, and a ledger with no signatures was written by an older goalq.
local function signatures_differ(g)
  if not g.signatures then return g.has_effects end
  return g.signatures_differ or (g.signatures[args.tool] or args.signature) ~= args.signature
end

local function write_effect(g, j, call_key, outcome, description)
  g.signatures_differ, g.signatures = signatures_differ(g) or nil, g.signatures or {}
  g.signatures[args.tool] = args.signature
  if call('HSET', key.effects(g.id), effect_field(j, call_key), outcome .. '\n' .. description) == 1 then
    call('HINCRBY', key.effects(g.id), call_key, 1)
  end
  g.has_effects = true
end

local function forget_effect(g, field)
  local call_key = string.match(field, '^[^:]*')
  if call('HDEL', key.effects(g.id), field) == 1 and call('HINCRBY', key.effects(g.id), call_key, -1) == 0 then
    call('HDEL', key.effects(g.id), call_key)
  end
end
