#!lua flags=allow-oom
-- Moves the archiver's bookmark, then trims the audit stream. Nothing else removes a record.
--
-- KEYS[1]  the audit stream
-- KEYS[2]  the archive hash: `bookmark`, and `kept`, the number of archived records that the stream still holds
-- ARGV[1]  the bookmark that must still be there ("" for none)
-- ARGV[2]  the new bookmark
-- ARGV[3]  its position: the id of the last archived record
-- ARGV[4]  the new `kept`, before trimming
-- ARGV[5]  how many archived records to leave, at least 1
-- ARGV[6]  a record to add, or ""
--
-- Returns `kept`, or -1 if the bookmark was another, and then nothing was written.
-- The first line lets it run when Redis is out of memory, which trimming cures.

if (redis.call('HGET', KEYS[2], 'bookmark') or '') ~= ARGV[1] then return -1 end

local kept = tonumber(ARGV[4])
if #redis.call('XRANGE', KEYS[1], '(' .. ARGV[3], '+', 'COUNT', 1) == 0 then
  kept = redis.call('XLEN', KEYS[1])
end
if ARGV[6] ~= '' then
  local time = redis.call('TIME')
  local date = string.format('%.0f', time[1] * 1000 + math.floor(time[2] / 1000))
  redis.call('XADD', KEYS[1], '*', 'record', ARGV[6], 'at', date)
end

-- The cut is found among the archived records, so a wrong count cannot cost one that is not.
local excess = math.min(kept - tonumber(ARGV[5]), 1000)
if excess > 0 then
  local oldest = redis.call('XRANGE', KEYS[1], '-', ARGV[3], 'COUNT', excess + 1)
  if #oldest > 0 then kept = kept - redis.call('XTRIM', KEYS[1], 'MINID', oldest[#oldest][1]) end
  if #oldest <= excess then kept = math.min(#oldest, 1) end
end
redis.call('HSET', KEYS[2], 'bookmark', ARGV[2], 'kept', kept)
return kept
