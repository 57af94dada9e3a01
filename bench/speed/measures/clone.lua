-- Copy a finished goal under new ids. KEYS: its own keys. ARGV: its id, the first and last number
-- of the copies, then the name, member and score of each of its entries in a shared sorted set.
local pattern = string.gsub(ARGV[1], '%p', '%%%0')
local state = redis.call('HGET', KEYS[1], 'state')

for number = tonumber(ARGV[2]), tonumber(ARGV[3]) do
  local id = string.format('%032d', number)
  local function renamed(text) return (string.gsub(text, pattern, id)) end
  for _, key in ipairs(KEYS) do redis.call('COPY', key, renamed(key)) end
  redis.call('HSET', renamed(KEYS[1]), 'state', renamed(state))
  for at = 4, #ARGV, 3 do redis.call('ZADD', ARGV[at], ARGV[at + 2], renamed(ARGV[at + 1])) end
end
