-- `g.spent` is what budgets are checked against: settled calls, plus the most that open ones can cost.

local function spend(g, amounts, sign)
  for name, amount in pairs(amounts) do g.spent[name] = g.spent[name] + sign * amount end
end

local function release_reservation(g, j)
  if not j.reserved then return end
  spend(g, j.reserved, -1)
  j.reserved, g.reservations = nil, g.reservations - 1
end
