-- Gives each request an id of its own, and checks every response. Arguments: the body, and text that a response must hold.
local threads = {}
function setup(thread) table.insert(threads, thread) end

function init(args)
  expected, wrong, id = args[2], 0, 1000000000
  if args[1] ~= "" then wrk.method, wrk.body = "POST", args[1] end
  whole = wrk.format()
  before, after = whole:match("^(.*)1000000000(.*)$")
end

function request()
  id = id + 1
  return before and before .. id .. after or whole
end

function response(status, _, body)
  if status ~= 200 or not body:find(expected, 1, true) then wrong = wrong + 1 end
end

function done(summary, latency)
  local failed = threads[1]:get("wrong") + summary.errors.read + summary.errors.write + summary.errors.connect
  print(string.format('{"rate":%f,"p99":%f,"failed":%d}', summary.requests * 1e6 / summary.duration, latency:percentile(99) / 1000, failed))
end
