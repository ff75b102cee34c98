#!lua
-- The one way that state changes: check, record, then write, all in one step.
--
-- KEYS[1]  the audit stream
-- KEYS[2]  the changes stream
-- ARGV[1]  the plan, as MessagePack. Its commands name only keys with the hash tag of these two.
--   deadline   refuse at or after this moment by Redis's clock; 0 for none
--   same       {name, read command, value}: refuse unless the reply is still that value ("" for nil)
--   below      {name, read command, limit}: refuse unless the reply is under the limit
--   records    what to add to the audit stream
--   writes     commands to run
--   changes    ids of Asks for workers and waiters to look at
-- ARGV[2], ARGV[3]  the lengths at which the two streams are capped
--
-- Returns "" when done, else the name of the check that refused, and then nothing was written.
-- The first line has Redis turn the script away whole when it is out of memory or read-only.

local plan = cmsgpack.unpack(ARGV[1])

if plan.deadline > 0 then
  local time = redis.call('TIME')
  if time[1] * 1000 + math.floor(time[2] / 1000) >= plan.deadline then return 'deadline' end
end
for _, check in ipairs(plan.same) do
  if tostring(redis.call(unpack(check[2])) or '') ~= check[3] then return check[1] end
end
for _, check in ipairs(plan.below) do
  if redis.call(unpack(check[2])) >= check[3] then return check[1] end
end

-- Lua does not roll back, so the record goes first: no change can exist without one.
for _, record in ipairs(plan.records) do
  redis.call('XADD', KEYS[1], 'MAXLEN', '~', ARGV[2], '*', 'record', record)
end
for _, write in ipairs(plan.writes) do
  redis.call(unpack(write))
end
for _, id in ipairs(plan.changes) do
  redis.call('XADD', KEYS[2], 'MAXLEN', '~', ARGV[3], '*', 'ask', id)
end
return ''
