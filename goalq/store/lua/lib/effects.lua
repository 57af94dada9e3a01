-- The goal's ledger of unsafe and rejected calls, by idempotency key and step.

local function effect_field(j, call_key) return call_key .. ':' .. j.name end

local function read_effect(g, field)
  return string.match(call('HGET', key.effects(g.id), field) or '', '^(%a+)\n(.*)$')
end

local function write_effect(g, j, call_key, outcome, description)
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
