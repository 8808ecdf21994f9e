-- Every change to a run, each as one atomic step. ARGV is the action, the run's id, its arguments.
--
-- agentic:run:ID      a hash: its summary, its owner's lease, its answers and its numbered batches
-- agentic:uses:ID     a set: the names of its large values
-- agentic:value:NAME  a hash: `data`, and a field for each run that uses it
-- agentic:cache:KEY   the time of its writing, a space, and JSON
-- agentic:runs, agentic:runs:workflow:NAME and agentic:runs:status:STATUS order ids by their start,
-- and agentic:ids by their text. An expired run stays in those until it is swept.

local id = ARGV[2]
local run, uses = 'agentic:run:' .. id, 'agentic:uses:' .. id
local clock = redis.call('TIME')
local now = clock[1] + clock[2] / 1e6
local actions = {}

local function field(name)
  return redis.call('HGET', run, name)
end

local function is_leased()
  return tonumber(field('lease') or 0) > now
end

local function list(index, score)
  for _, other in ipairs(redis.call('ZRANDMEMBER', index, 3)) do
    if redis.call('EXISTS', 'agentic:run:' .. other) == 0 then redis.call('ZREM', index, other) end
  end
  redis.call('ZADD', index, score, id)
end

local function save(summary, index)
  local earlier = field('index')
  redis.call('HSET', run, 'summary', summary, 'index', index)
  if earlier ~= index then
    if earlier then redis.call('ZREM', earlier, id) end
    list(index, field('started'))
  end
end

-- A life of 0 ms is endless.
local function set_life(key, life)
  if life > 0 then redis.call('PEXPIRE', key, life) else redis.call('PERSIST', key) end
end

local function prolong(key, life)
  local left = redis.call('PTTL', key)
  if left >= 0 and (life <= 0 or left < life) then set_life(key, life) end
end

local function keep(life)
  set_life(run, life)
  set_life(uses, life)
  for _, name in ipairs(redis.call('SMEMBERS', uses)) do prolong('agentic:value:' .. name, life) end
end

function actions.claim(owner, lease, life, workflow, started, summary, index)
  if is_leased() and (field('owner') or owner) ~= owner then return false end
  if redis.call('HSETNX', run, 'started', started) == 1 then
    redis.call('HSET', run, 'workflow', workflow, 'batches', 0)
    list('agentic:runs', started)
    list('agentic:runs:workflow:' .. workflow, started)
    list('agentic:ids', 0)
  end
  redis.call('HSET', run, 'owner', owner, 'lease', now + lease)
  save(summary, index)
  keep(tonumber(life))
  return tonumber(field('batches'))
end

function actions.renew(owner, lease, life)
  if field('owner') ~= owner then return end
  redis.call('HSET', run, 'lease', now + lease)
  keep(tonumber(life))
end

function actions.release(owner, lease, life)
  actions.renew(owner, lease, life)
  if field('owner') == owner then redis.call('HDEL', run, 'owner') end
end

-- `cached` is a JSON object of texts. A batch that is sent twice is written once.
function actions.append(owner, number, batch, cached, life, summary, index)
  local count = tonumber(field('batches') or -1)
  if count < number - 1 then return 'lost' end
  if field('owner') ~= owner then return 'taken' end
  redis.call('HSET', run, number, batch, 'batches', number)
  if summary then save(summary, index) end
  for key, entry in pairs(cjson.decode(cached)) do
    redis.call('SET', 'agentic:cache:' .. key, entry)
    set_life('agentic:cache:' .. key, tonumber(life))
  end
end

-- Without `data`, it gives false unless the value is there already.
function actions.put_value(name, data)
  local value, life = 'agentic:value:' .. name, redis.call('PTTL', run)
  if redis.call('EXISTS', value) == 1 then
    prolong(value, life)
  elseif data then
    redis.call('HSET', value, 'data', data)
    set_life(value, life)
  else
    return false
  end
  redis.call('HSET', value, 'run:' .. id, 1)
  redis.call('SADD', uses, name)
  set_life(uses, life)
  return true
end

function actions.answer(question, line)
  if not field('started') then return false end
  if redis.call('HSETNX', run, 'answer:' .. question, line) == 1 then
    redis.call('HSET', run, 'answers', (field('answers') or '') .. line .. '\n')
  end
  return field('answer:' .. question) == line
end

-- Gives the keys that it deleted.
function actions.delete()
  if is_leased() or not field('started') then return {} end
  local keys = { run, uses }
  for _, name in ipairs(redis.call('SMEMBERS', uses)) do
    local value = 'agentic:value:' .. name
    redis.call('HDEL', value, 'run:' .. id)
    if redis.call('HLEN', value) == 1 then table.insert(keys, value) end
  end
  local own = 'agentic:runs:workflow:' .. field('workflow')
  for _, index in ipairs({ 'agentic:runs', 'agentic:ids', own, field('index') }) do
    redis.call('ZREM', index, id)
  end
  for _, key in ipairs(keys) do redis.call('UNLINK', key) end
  return keys
end

return actions[ARGV[1]](unpack(ARGV, 3))
